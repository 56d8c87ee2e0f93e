"""Terrain: boxes and one height field, from tiles or from an image."""
