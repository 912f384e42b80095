"""How many copies fit under what the filters find, beside the pods that are still to come."""
