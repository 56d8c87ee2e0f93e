"""Stage three: observations and environments, in JAX."""
