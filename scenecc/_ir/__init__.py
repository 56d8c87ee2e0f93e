"""The intermediate form: frozen dataclasses that say what a scene is, without saying what a table is.

`world` is consumed by the build stage. `program` outlives it: it is the bundle's manifest, so its fields are a file
format. Add to them with defaults; never rename one.
"""
