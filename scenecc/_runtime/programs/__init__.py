"""Jitted functions whose lowered programs are kept on disk, so that a later process traces nothing."""
