"""Tasks: the reward, success and termination of a step."""
