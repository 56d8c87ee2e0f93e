"""Scenes whose world is a model that the user already has."""
