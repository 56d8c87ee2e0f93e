"""A thread has one ray, so it takes none of the CPU's shortcuts for a tile."""

from .lighting import color_along as color_of

__all__ = ["color_of"]
