"""Bytes to values and back: paths, documents, messages, signatures and patterns. Nothing here does I/O."""
