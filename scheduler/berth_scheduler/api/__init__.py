"""Karmada's objects, with the fields that Berth reads."""
