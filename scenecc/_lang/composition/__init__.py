"""`extends` and overrides: a scene's layers are read, and merged into the plain values of one file."""
