"""Ray tracing: acceleration structures, the tracers and the bridge into XLA."""
