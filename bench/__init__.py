"""Berth's speed, and Karmada's beside it, on real API servers. See docs/performance.md."""
