"""The `berth` command, for people."""
