"""Fits a model to MJX: what it lacks, collision proxies, and pruned collision pairs."""
