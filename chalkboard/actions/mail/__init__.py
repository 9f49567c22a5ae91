"""Send, read and answer mail."""
