"""Backgrounds that collide: their boxes, and the maps of their free floor."""
