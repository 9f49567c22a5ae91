"""A task as it is asked for, and its file on the hub: Markdown under front matter, which never changes."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from chalkboard.base import Refused, addresses, limits, one_line
from chalkboard.format import documents
from chalkboard.format.documents import Fields

KIND = "task"


class NewTask(NamedTuple):
    key: str
    title: str
    body: str = ""
    after: Sequence[str] = ()
    files: Sequence[str] = ()
    to: str | None = None


def is_key(key: str) -> bool:
    """A key names a file and a mail thread. It keeps its case, and two that differ only in case are one."""
    return key.isascii() and not re.search("[#~]", key) and addresses.is_address(key.lower())


def checked_key(key: str) -> str:
    if not is_key(key := key.strip()):
        raise Refused(
            f"{one_line(key, 80)!r} cannot be a task's key.",
            "Use up to 64 letters, digits, '.', '_' and '-', like bd-123.",
            code="bad_key",
        )
    return key


def checked(task: NewTask) -> NewTask:
    """Raises Refused, naming the task."""
    key, title = checked_key(task.key), " ".join(task.title.split())
    after = list({other.lower(): other for other in map(checked_key, task.after)}.values())
    if not title:
        raise Refused(f"The task {key} has no title.", "Say in one line what is to be done.")
    if re.search("[\0\ud800-\udfff]", title + task.body):
        raise Refused(f"The task {key} holds bytes that are not text.", "Use UTF-8.")
    for size, most, what in (
        (len(title), limits.TASK_TITLE_CHARACTERS, "characters in its title"),
        (len(task.body.encode()), limits.TASK_BODY_BYTES, "bytes in its body"),
        (len(after), limits.TASK_DEPENDENCIES, "dependencies"),
        (len(task.files), limits.TASK_PATTERNS, "patterns"),
    ):
        if size > most:
            raise Refused(f"The task {key} has over {most:,} {what}.", "Shorten it, or split it.", code="too_large")
    to = addresses.parse(task.to) if task.to else None
    body = task.body.replace("\r\n", "\n").strip("\n").rstrip()
    return NewTask(key, title, body, after, task.files, None if to == addresses.EVERYONE else to)


def text(task: NewTask, more: Mapping[str, object]) -> str:
    header = {"kind": KIND, **{name: value or None for name, value in task._asdict().items() if name != "body"}, **more}
    return f"---\n{documents.dump(header)}---\n\n{task.body}\n"


def fields(content: str) -> Fields:
    """Its front matter, with the rest under `body`. Raises Unreadable."""
    header, _, body = content.replace("\r\n", "\n").removeprefix("---\n").partition("\n---\n")
    return documents.load(header) | {"body": body.strip("\n")}
