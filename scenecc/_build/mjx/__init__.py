"""Fits a model to MJX: what it lacks, stand-in colliders, and pruned collision pairs."""
