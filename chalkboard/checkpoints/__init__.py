"""Keeping a hub quick to join and small at its tip, however old it grows."""
