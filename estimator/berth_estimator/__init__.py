"""Nodes and pods in, "how many fit" out. Start at `member.Member`; only `service` does I/O."""
