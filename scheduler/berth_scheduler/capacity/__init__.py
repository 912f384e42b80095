"""What a workload needs, what has been promised, and what a status summary says is left."""
