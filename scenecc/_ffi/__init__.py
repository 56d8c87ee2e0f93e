"""The bridge from XLA to native code, and the threads that such code runs on."""
