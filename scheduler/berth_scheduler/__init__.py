"""Bindings in, placements out."""
