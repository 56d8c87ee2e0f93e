"""The interfaces of other libraries, built on the environments."""
