"""`continuity/outbox/`, for agents that can write to their workspace and nothing else.

What is found there may come from a sandbox or with a clone, and is handled by a process with the user's full rights.
"""
