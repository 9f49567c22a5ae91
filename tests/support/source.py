"""The product's own source, for tests of its shape."""

import ast
from functools import cache
from pathlib import Path

_CHECKOUT = Path(__file__).parents[2]


@cache
def nodes():
    """Every node of every module, by the module's path in the checkout."""
    paths = [path for top in ("chalkboard", "cli", "daemon", "postmaster") for path in (_CHECKOUT / top).rglob("*.py")]
    return {path.relative_to(_CHECKOUT): list(ast.walk(ast.parse(path.read_bytes()))) for path in sorted(paths)}


def every(kind):
    return [(path, node) for path, found in nodes().items() for node in found if isinstance(node, kind)]


def strings():
    """Literal text, with the pieces of f-strings and without docstrings."""
    docstrings = {node.value for _, node in every(ast.Expr)}
    return [
        (path, node) for path, node in every(ast.Constant) if isinstance(node.value, str) and node not in docstrings
    ]
