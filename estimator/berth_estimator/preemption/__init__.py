"""Which lower-priority replicas to take so that some pods are sure to fit. Start at `offers.offers`."""
