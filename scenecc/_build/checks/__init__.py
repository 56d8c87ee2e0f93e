"""Checks of a scene against its compiled model."""
