"""Finding loops, recording the postmaster's decisions, and releasing held mail."""
