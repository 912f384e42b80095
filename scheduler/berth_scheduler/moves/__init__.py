"""What proposes changes to settled bindings. Each is an `engine.outcomes.MoveSource`."""
