"""Attempts, reservations, waiting and waking, with no I/O and an injected clock. Start at `engine.Engine`.

The service and the `berth` commands drive the same engine: they tell its `Observer` what has changed, attempt
the bindings that it queues, fetch what it asks for, and carry out its plans.
"""
