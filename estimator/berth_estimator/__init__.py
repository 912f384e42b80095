"""Nodes and pods in, "how many fit" out."""
