"""What must hold for any bytes. Each target raises if it does not."""

import json
import re
import sqlite3
from pathlib import Path

from chalkboard.base import clock
from chalkboard.base.errors import Refused
from chalkboard.format import documents, globs, message, overlap
from chalkboard.reservations import patterns

_DATABASE = sqlite3.connect(":memory:")
_COMMITTED = "2026-01-01T00:00:00Z"
_ROOT = Path(__file__).parent
_STAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z")


def _require_storable(*values):
    for value in values:
        assert _DATABASE.execute("SELECT ?", (value,)).fetchone() == (value,)


def _require_strings(value, depth=0):
    """Readers of the index count on strings, in lists and maps that are not deep."""
    assert depth <= 22
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            _require_strings(item, depth + 1)
    else:
        assert isinstance(value, str), value
        _require_storable(value)


def _require_date(stamp):
    assert _STAMP.fullmatch(stamp), stamp
    clock.stamp(clock.seconds(stamp))


def mail(data):
    """A message file. A first line that ends in .md is its name."""
    name, _, rest = data.partition(b"\n")
    name, data = (name.decode(errors="replace"), rest) if name.endswith(b".md") else ("note.md", data)
    try:
        parsed = message.parse(name, data, _COMMITTED)
    except documents.Unreadable:
        return
    _require_strings(parsed.fields)
    _require_storable(*parsed._replace(fields=json.dumps(parsed.fields)))
    assert parsed.id and parsed.subject
    for stamp in filter(None, (parsed.date, parsed.expires)):
        _require_date(stamp)


def document(data):
    """A YAML file. The quick reader must agree with PyYAML, and what is read must survive being written."""
    try:
        text = message.text_of(data)
        fields = documents.load(text)
    except documents.Unreadable:
        return
    _require_strings(fields)
    documents.fingerprint(text)
    if all(len(key) < 100 for key in fields):  # YAML has a limit, and our keys are words
        written = documents.dump(fields)
        assert documents.load(written) == fields == (documents.load_yaml(written) or {})


def header(data):
    """Whatever we write as a subject, a list or a body is read back exactly."""
    subject, item, body = [*data.decode(errors="replace").split("\0"), "", ""][:3]
    fields = {"id": "a", "subject": subject, "list": [item], "map": {"key": item}}
    if len(subject) + len(item) < 4000:
        assert message.split(message.serialize(fields, body)) == (fields, body)


def date(data):
    for named in (None, _COMMITTED):
        if stamp := clock.parse_date(data.decode(errors="replace"), named):
            _require_date(stamp)


def _covers(pattern, path, fold):
    return bool(globs.match_all([pattern], [path], fold))


def pattern(data):
    """Two typed patterns and a path. The matcher and the search for a shared path must agree."""
    *typed, path = [*data.decode(errors="surrogateescape").split("\n"), "", ""][:3]
    try:
        one, other = (patterns.from_root(text, _ROOT, _ROOT) for text in typed)
    except Refused:
        return
    for stored in (one, other):
        assert stored.split("/")[0] not in ("", ".."), stored
        _require_storable(stored)
        patterns.names_a_file(stored, _ROOT)
        patterns.warning(stored, _ROOT)
    # A wildcard in a path is taken for a wildcard, by design, when two patterns are compared.
    is_path = not ({"", ".", ".."} & set(path.split("/")) or re.search(r"[\0*?]", path))
    for fold in (False, True):
        shared = overlap.witness(one, other, fold=fold)
        assert bool(shared) == bool(overlap.witness(other, one, fold=fold))
        if shared and globs.encode(shared) == shared.encode(errors="surrogateescape"):
            assert _covers(one, shared, fold) and _covers(other, shared, fold), shared
        elif not shared and is_path:
            assert not (_covers(one, path, fold) and _covers(other, path, fold))


_HEADERS = [
    b'---\nid: abc\nfrom: a\nto: ["b", "c"]\nsubject: "Hi \\u00e9"\ndate: "2026-01-02T03:04:05Z"\nack: true\n'
    b'attachments: [{"name": "a.png", "path": "x.png"}]\nexpires: "2026-02-03T00:00:00Z"\nsignature: AAAA\n---\n\nBody',
    b"20260131_090000_a.md\n---\nFrom: `Backend` team (night)\nto:\n  - a\n  - b\nsubject: [URGENT] fix #12\n"
    b"date: 31 Jan 2026 9:00 PST\ncc: {a: b}\nthread: |\n  x\n...\nBody",
    b"# Title\n\n**From:** a | **To:** b, c\n**Date:** 01/02/2026\n**Re:** x\n\n---\nBody\n\n"
    b"> **MANDATE: READ RECEIPT REQUIRED**\n> Reply.\n",
    "From: a\r\nSubject: b\r\n\r\nBody".encode("utf-16"),
]
_DOCUMENTS = [
    b'team: a\nkeys: ["x y", "z"]\nrevision: 1\nmoderator: {"rate": "off", "n": [1, {"a": "\\n"}]}\nsignature: AA==\n',
    b"a:\n  - b: 'c'\n  - ? d\n    : >-\n      e\nf: !!str &g h\n",
]
_DATES = [b"2026-01-02T03:04:05+02:00", b"Jan 2nd, 2026 3:04 pm (PST)", b"01/02/2026 10:00 UTC+2", b"2026-W01-1"]
_PATTERNS = [b"src/**/*.py\nsrc/api/*\nsrc/api/a.py", b"[!a-c][[:alpha:]]?\n**/X*\ndxy", b"a\\[id\\]/\n./a*/../.\na"]

# Each target, with the inputs that a fuzzer starts from.
TARGETS = {
    mail: _HEADERS,
    document: _DOCUMENTS,
    header: [b"Subject\0item\0Body\n---\n", b'yes\0"true", null\0\r\n'],
    date: _DATES,
    pattern: _PATTERNS,
}

BY_NAME = {target.__name__: target for target in TARGETS}

# What coverage cannot lead a fuzzer to, since regular expressions and JSON are matched in C.
WORDS = [
    *("---\n", "...\n", "\r\n", "**", "__", "**/", "[:", ":]", "[!", "../", "~/", "C:/", ": ", " | ", "# ", "> "),
    *("id: ", "subject: ", "from: ", "to: ", "date: ", "expires: ", "attachments: ", "requires: ", "signature: "),
    *("true", "null", "NaN", "\\u0000", "\\ud83d", "\\ude80", "\\U0010ffff", "\\x00", "&a ", "*a", "!!", "? ", "<<: "),
    *("0000", "0001", "9999", "02-29", "0231", "+23:59", "-9999", "UTC", "1e999", "nan", "inf", "[[[", '{"a": '),
    *("\x85", "\u2028", "\ufeff", "\xa0", "٣", "²", "İ", "e\u0301", "é", "\u212a", "🚀"),
]
