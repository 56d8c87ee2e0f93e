"""Layouts: where a reset puts each entity, with bounded work."""
