"""The reward, success and termination of a step. Each kind in `_link/tasks.py` has a file with a function `score`."""
