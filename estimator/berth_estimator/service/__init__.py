"""The process around a Member: informers, gRPC, sessions and wake-ups."""
