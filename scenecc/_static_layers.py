"""The size of a fixed sensor's static layers. The tracer obeys this, and the memory estimate counts on it."""

LAYER_BYTES_PER_RAY = 24
MAX_LAYER_BYTES = 1 << 29  # for one view; choices that would need more are traced at every step
