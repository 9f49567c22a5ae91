"""Changing the keys and delegates on cards. See docs/security.md."""
