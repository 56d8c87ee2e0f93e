"""Recordings as datasets for imitation learning: LeRobot's format, and robomimic's."""
