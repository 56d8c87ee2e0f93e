"""The `texture` of an entity: image files, patterns, and the materials that show them."""
