"""Gives a backend's model the colliders and the inertia that an episode has drawn."""
