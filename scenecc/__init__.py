"""A declarative scene and sensor compiler for MuJoCo."""
