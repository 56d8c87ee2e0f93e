"""Batches with Safety-Gymnasium's interface."""

from scenecc.safety_gymnasium._make import make_vector as make

__all__ = ["make"]
