"""The scene's `rewards` and `terminations`. Each row of `_link/terms.py` has a function of its name."""
