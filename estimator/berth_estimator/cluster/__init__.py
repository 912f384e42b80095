"""Tables of one member cluster, kept current by events. `tables.Tables` lists them all."""
