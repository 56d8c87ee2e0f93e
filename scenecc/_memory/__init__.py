"""How much memory a batch needs, how much is available, and the check of one against the other."""
