"""`berth demo`: the two services at work on real servers."""
