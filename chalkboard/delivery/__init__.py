"""This machine's side of a hub: the state folder, the lock, the outbox, the push, and watching for changes."""
