"""Seeing what a batch does, without touching it: recordings, replay, timing and the viewer."""
