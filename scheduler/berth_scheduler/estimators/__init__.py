"""Finding estimators and talking to them."""
