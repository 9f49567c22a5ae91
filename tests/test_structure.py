"""What import-linter cannot see."""

import ast
import re
from collections import defaultdict

from tests.support import source

_SQL = re.compile(
    r"\b(SELECT|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM"
    r"|(CREATE|DROP) (\w+ )?(TABLE|INDEX)|PRAGMA|WHERE|ORDER BY)\b"
)


def repeated(named):
    places = defaultdict(list)
    for name, path in named:
        places[name].append(path.as_posix())
    assert len(places) > 100
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def test_all_sql_is_in_the_index():
    paths = {path for path, node in source.strings() if _SQL.search(node.value)}
    paths |= {path for path, node in source.every(ast.alias) if node.name == "sqlite3"}
    paths |= {path for path, node in source.every(ast.ImportFrom) if node.module == "sqlite3"}
    assert {path for path in paths if path.parts[:2] != ("chalkboard", "index")} == set()
    assert len(paths) > 3


def test_no_two_classes_have_one_name():
    assert repeated((node.name, path) for path, node in source.every(ast.ClassDef)) == {}


def test_no_two_modules_have_one_name():
    """But for those that are named after the command or the operation that they hold."""
    paths = [path for path in source.nodes() if not {"actions", "commands", "operations"} & set(path.parts)]
    assert repeated((path.parent.name if path.stem == "__init__" else path.stem, path) for path in paths) == {}
