"""Runs the engine against a control plane: caches, the batch loop, and the binder that writes."""
