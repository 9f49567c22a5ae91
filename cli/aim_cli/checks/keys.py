from chalkboard.diagnostics.key_checks import findings

__all__ = ["findings"]
