"""The deciding code: synchronous, and shared with the `berth` commands. Start at `decide.decide`."""
