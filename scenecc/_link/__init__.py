"""Binds a program's names to a model's ids. The build stage does so to check them, and the runtime to use them."""
