"""Shared work: tasks with one owner, waiting for one another, and taking over from an agent that has gone."""
