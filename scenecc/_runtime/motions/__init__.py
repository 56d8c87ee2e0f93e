"""Entities that move by themselves. All the geometry is in the parent's frame.

Each kind in `_link/motions.py` has a file here. One that follows a path has a function `position`, and one that steers
has a function `heading`.
"""
