"""A binding's pods in each cluster."""
