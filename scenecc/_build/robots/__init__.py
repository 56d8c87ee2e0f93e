"""Robots: reading their files, and making them fit to attach."""
