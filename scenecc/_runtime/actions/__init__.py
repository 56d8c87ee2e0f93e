"""From actions to controls. Each kind in `_link/actions.py` has a file here, with a function `controls`."""
