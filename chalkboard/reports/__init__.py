"""Summaries of the hub: for an agent that starts afresh, and for the person who oversees it."""
