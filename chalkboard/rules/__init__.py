"""One predicate for each question about the hub. Each reads the index, and uses no network."""
