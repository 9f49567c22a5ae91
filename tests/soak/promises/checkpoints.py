"""A checkpoint is true to the history, and a new machine can use it."""

import hashlib
import re
from collections import defaultdict

from tests.soak.evidence import JOB

HEADING, ROWS = "checkpoint/signed.yaml", "checkpoint/open.jsonl"
_LISTED = re.compile(r'^\["(?:copy|document)","\w+","([^"]+)"', re.MULTILINE)
_read = {}


def _rows(evidence, blob):
    """Their digest, and the paths that they name."""
    if blob not in _read:
        content = evidence.git("cat-file", "blob", blob).stdout if blob else b""
        _read[blob] = hashlib.sha256(content).hexdigest(), frozenset(_LISTED.findall(content.decode()))
    return _read[blob]


def _is_open(path):
    is_mail = path.startswith(("inbox/", "quarantine/")) and path.endswith(".md")
    return (is_mail and "/archive/" not in path) or path.startswith("reservations/")


def checkpoints_are_true(evidence):
    numbers = {commit.sha: number for number, commit in enumerate(evidence.history)}
    about, rows = defaultdict(list), None
    for number, commit in enumerate(evidence.history):
        rows = commit.edits.get(ROWS, rows)
        if blob := commit.edits.get(HEADING):
            heading, (digest, listed) = evidence.fields(blob), _rows(evidence, rows)
            if numbers.get(heading["commit"]) != int(heading["seq"]) - 1:
                yield f"the checkpoint of commit {number} names a commit that is not at that place on the line"
            elif digest != heading["rows_sha256"]:
                yield f"the checkpoint of commit {number} comes with other rows than it signed"
            else:
                about[heading["commit"]].append((number, listed))
    open_paths = set()
    for commit in evidence.history:
        for path, blob in commit.edits.items():
            if _is_open(path):
                (open_paths.add if blob else open_paths.discard)(path)
        for number, listed in about.get(commit.sha, ()):
            yield from (f"the checkpoint of commit {number} leaves out {path}" for path in open_paths - listed)
    # One that is only stale is no fault: its writers may have been down.
    for path in evidence.outputs.glob(f"{JOB}.*.err"):
        for line in re.findall(r"checkpoint (?!is stale).*ignored", path.read_text(encoding="utf-8", errors="replace")):
            yield f"a new machine could not use it: {path.name} says: {line}"
