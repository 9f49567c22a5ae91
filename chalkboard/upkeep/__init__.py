"""Joining a hub, and setting its policy."""
