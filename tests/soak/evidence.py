"""All that the checker may know: a clone of the hub, the tracker's issues, and what the clients printed.

What is read is remembered by its name in Git, or by its file's state, so a copy with a planted fault loads quickly.
"""

import json
import re
import subprocess
from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

import yaml

from tests.soak.ledger import Ledger

PEOPLE = ("rebaser", "merger")  # they have only Git
JOB = "ci"  # each of its lives is on a new machine
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_HEADER_LINES = re.compile(r"^(?:id|from|subject|auto): .*", re.MULTILINE)
_edits, _texts = {}, {}


class Command(NamedTuple):
    client: str
    began: dict
    printed: list[dict]
    ended: dict | None = None  # None if it was killed
    served: bool = False

    @property
    def words(self):
        return tuple(self.began["began"])

    @property
    def status(self):
        return self.ended and self.ended["exit"]

    @property
    def result(self):
        return self.printed[-1] if self.printed else {}

    @property
    def code(self):
        return self.result.get("error", {}).get("code")

    @property
    def start(self):
        return self.began["at"]

    @property
    def end(self):
        return self.ended["at"] if self.ended else float("inf")


class Letter(NamedTuple):
    name: str
    id: str | None
    sender: str | None
    body: str


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    subject: str
    edits: dict[str, str | None]  # the new blob, or None, of each path that differs from the commit before it


def name_of(mail):
    """A subject that no other message has. Automatic mail and loops take their id too, and receipts their sender."""
    if mail["subject"].startswith("Receipt: "):
        return f"{mail['subject']} ({mail['from']})"
    recurs = mail.get("auto") or "#" in (mail.get("from") or "")
    return f"{mail['subject']} ({mail['id']})" if recurs else mail["subject"]


def _parts(text):
    header, _, body = text.removeprefix("---\n").partition("\n---\n")
    return header, body.removeprefix("\n")


@cache
def letter_in(text):
    header, body = _parts(text)
    fields = yaml.load("\n".join(_HEADER_LINES.findall(header)), _LOADER)
    return Letter(name_of(fields), fields.get("id"), fields.get("from"), body)


@cache
def _fields(text):
    return yaml.load(_parts(text)[0], _LOADER)


@cache
def _commands(path, _size, _written):
    client, found = path.name.partition(".")[0], []
    *lines, _torn = path.read_bytes().split(b"\n")
    for record in (json.loads(line) for line in lines if line.startswith(b"{")):
        if "began" in record:
            words = record["began"]
            found.append(Command(words[-1] if words[-2:-1] == ["--as"] else record.get("client", client), record, []))
        elif "exit" in record:
            found[-1] = found[-1]._replace(ended=record)
        elif record == {"served": True}:
            found[-1] = found[-1]._replace(served=True)
        elif found:
            found[-1].printed.append(record)
    return found


class Evidence:
    def __init__(self, folder):
        self.hub, self.outputs = folder / "hub.git", folder / "outputs"
        self.issues = json.loads((folder / "issues.json").read_bytes())
        files = ((path.resolve(), path.stat()) for path in self.outputs.glob("*.out"))
        found = (command for path, state in files for command in _commands(path, state.st_size, state.st_mtime_ns))
        self.commands = sorted(found, key=lambda command: command.start)
        self._by_name = defaultdict(list)
        for command in self.commands:
            for name in {command.words[:1], command.words[:2]}:
                self._by_name[" ".join(name)].append(command)

    def ran(self, name):
        """The commands that start with those one or two words, in the order in which they began."""
        return self._by_name[name]

    def last(self, name):
        """Those that were run when all else had ended."""
        return [command for command in self.ran(name) if command.began.get("last")]

    @cached_property
    def ledger(self):
        return Ledger(self)

    def letter(self, blob):
        return letter_in(_texts[blob])

    def fields(self, blob):
        return _fields(_texts[blob])

    def git(self, *words, given=None, check=True):
        return subprocess.run(["git", "--git-dir", self.hub, *words], input=given, capture_output=True, check=check)

    @cached_property
    def history(self):
        """The commits that were the hub's tip, oldest first. Only `git pull` merges here, and it puts that tip last."""
        graph = {}
        for line in self.git("log", "--format=%H %P%x00%s").stdout.decode().split("\n")[:-1]:
            shas, _, subject = line.partition("\0")
            graph[shas[:40]] = (shas.split()[1:], subject)
        line = [next(iter(graph))]
        while parents := graph[line[-1]][0]:
            line.append(parents[-1])
        self._read_edits([[sha, *graph[sha][0][-1:]] for sha in reversed(line) if sha not in _edits])
        return [Commit(sha, *graph[sha], _edits[sha]) for sha in reversed(line)]

    def _read_edits(self, pairs):
        options = ("--stdin", "--root", "--always", "-r", "--raw", "--no-renames", "--no-abbrev")
        listing = self.git("diff-tree", *options, given="".join(f"{' '.join(pair)}\n" for pair in pairs).encode())
        blobs = set()
        for line in listing.stdout.decode().split("\n")[:-1]:
            if line[0] != ":":
                edits = _edits[line[:40]] = {}
            else:
                facts, path = line.split("\t")
                edits[path] = None if facts.endswith("D") else facts.split()[3]
                if not path.endswith(".jsonl"):  # the rows of all checkpoints would fill the memory
                    blobs.add(edits[path])
        self._read_texts([blob for blob in blobs if blob and blob not in _texts])

    def _read_texts(self, blobs):
        output, at = self.git("cat-file", "--batch", "--buffer", given="\n".join(blobs).encode()).stdout, 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            blob, _, size = output[at:start].decode().split()
            _texts[blob], at = output[start : start + int(size)].decode(errors="replace"), start + int(size) + 1
