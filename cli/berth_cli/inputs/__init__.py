"""Files and servers in, a `snapshot.Snapshot` out. Nothing here writes."""
