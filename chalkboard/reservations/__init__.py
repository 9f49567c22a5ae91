"""File reservations, the commit guard that enforces them, and landing work through it."""

BLOCKED = 3  # a hook's exit status; not 1, which is also how Python exits when it cannot import us
