"""MuJoCo Playground's interface. Only `registry` imports Playground itself."""

from scenecc._adapters.playground.env import PlaygroundEnv

__all__ = ["PlaygroundEnv"]
