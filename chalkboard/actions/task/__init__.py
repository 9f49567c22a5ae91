"""Shared work: add tasks, claim one, and say when it is done."""
