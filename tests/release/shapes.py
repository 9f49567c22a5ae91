"""Comparing JSON by its keys and types, since values and wording may change."""

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def shape(value, path=""):
    """Each path with its type. The items of a list share one path."""
    found = {f"{path or '.'}: {_TYPES.get(type(value), 'null')}"}
    if isinstance(value, dict):
        return found.union(*(shape(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return found.union(*(shape(inner, f"{path}[]") for inner in value))
    return found


def lost(released, current):
    """From two runs of one scenario, as pairs of step and answer: what only the release's answers have."""
    return [
        f"{step}: {entry}"
        for (step, old), (_, new) in zip(released, current, strict=True)
        for entry in sorted(shape(old) - shape(new))
    ]
