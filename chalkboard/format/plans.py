"""A plan: many tasks in one file, as YAML, Markdown or a Beads export. What is unclear is refused by name."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from chalkboard.base import Refused, addresses, ids, limits, one_line
from chalkboard.format import documents, task_file
from chalkboard.format.documents import Fields, Unreadable
from chalkboard.format.task_file import NewTask

_NAMES = {
    alias: name
    for name, aliases in {
        "key": "key id",
        "title": "title name summary task",
        "body": "body description details",
        "after": "after depends depends_on dependencies deps needs requires blocked_by",
        "files": "files file paths touches",
        "to": "to for assignee owner",
    }.items()
    for alias in aliases.split()
}
_LIMIT_NAMES = ("limit", "at_once", "max_parallel", "parallel", "concurrency", "max_concurrent", "max_running", "wip")
_NOTHING = ("", "-", "none", "nothing", "null", "~", "n/a", "—")
_NULL = ("null", "~")
_MOST_VALUES = 100 * limits.PLAN_TASKS
_FIELD_LINE = re.compile(r"\s*(?:[-*+]\s+)?[*_]{0,2}([A-Za-z][A-Za-z _-]{0,20}?)[*_]{0,2}:[*_]{0,2}(?:\s+(.*))?")
_KEYED = re.compile(r"(?:Task\s+)?[*`\[]{0,2}([^\s:*`\[\]]+?)[*`\]]{0,2}(?::[*]{0,2}|\s[-–—])\s+(.+)")
_CHECKBOX = re.compile(r"\[([ xX])\]\s+")


class TaskPlan(NamedTuple):
    tasks: list[NewTask]
    limit: int | None = None
    finished: frozenset[str] = frozenset()  # keys, in lower case, of what the file marks as done
    loose_assignees: bool = False  # `to` may name a person who is not on the hub
    ignored: frozenset[str] = frozenset()  # names of fields that mean nothing here
    skipped: Sequence[str] = ()  # headings or items that stand among the tasks, but are not written like them


def _unclear(cause: str, hint: str = "Nothing was added.") -> Refused:
    return Refused(cause, hint, code="bad_plan")


def read(text: str, name: str = "") -> TaskPlan:
    """The file's `name` says which form it has; where that is silent, its start does."""
    if len(text) > limits.PLAN_BYTES:
        raise Refused("The plan is over the limit of 8 MiB.", "Split it.", code="too_large")
    text, suffix = re.sub(r"\r\n?", "\n", text).lstrip("\ufeff"), name.lower().rpartition(".")[2]
    if fenced := re.fullmatch(r"```\w* *(\n(?:(?!```).*\n)*+)```", text.strip()):  # as a model's answer is saved
        text = fenced[1]
    try:
        if suffix in ("jsonl", "ndjson") or re.match(r'\s*\{(?!.*"tasks" ?:).*"title".*\}[ \t]*$', text, re.MULTILINE):
            plan = _from_beads(text)
        elif suffix in ("yaml", "yml", "json") or (suffix not in ("md", "markdown") and _looks_like_yaml(text)):
            plan = _from_yaml(documents.load_yaml(text, _MOST_VALUES, distinct_keys=True))
        else:
            plan = _from_markdown(text)
    except Unreadable as error:
        hint = "Indent with spaces, and quote a value that holds ': ' or starts with * or [."
        raise _unclear(f"The plan {error}.", hint) from None
    if not plan.tasks and not plan.finished:
        raise _unclear("The plan holds no task.", "List them under `tasks:`, or in Markdown as `## KEY: Title`.")
    if len(plan.tasks) > limits.PLAN_TASKS:
        raise Refused(f"The plan has over {limits.PLAN_TASKS:,} tasks.", "Split it.", code="too_large")
    return plan._replace(tasks=[*map(task_file.checked, plan.tasks)])


def _looks_like_yaml(text: str) -> bool:
    return bool(re.search(r"""^(?:tasks:|\s*- (?:\{ ?)?(?:key|id|title):)|\A\s*[\[{]""", text, re.MULTILINE))


def _name(typed: str) -> str:
    return re.sub(r"[ -]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", typed.strip())).lower()


def _items(value: object, separators: str) -> list[str]:
    if not isinstance(value, list):
        # Only brackets around the whole are a list's: others belong to a glob.
        value = re.split(separators, re.sub(r"^\[([^\[\]]*)\]$", r"\1", str(value).strip()))
    return [item for each in value if (item := str(each).strip().strip("`'\"")).lower() not in _NOTHING]


def _task(given: Fields, where: str, ignored: set[str]) -> NewTask:
    fields: Fields = {}
    for typed, value in given.items():
        if not (name := _NAMES.get(_name(typed))):
            if near := addresses.nearest(_name(typed), list(_NAMES), 0.8):
                raise _unclear(f"{where} has the unknown field {one_line(typed, 40)!r}.", f"Did you mean {near[0]}?")
            ignored.add(one_line(typed, 40))
        elif name == "title" and name in fields and "key" not in fields and not {"key", "id"} & given.keys():
            names = {_name(other): other for other in given}
            fields |= {"key": given[names.get("name", typed)], "title": given[names.get("title", typed)]}
        elif name in fields:
            raise _unclear(f"{where} gives its {name} twice.")
        elif not all(isinstance(item, str) for item in (value if isinstance(value, list) else [value])) or (
            isinstance(value, list) and name not in ("after", "files")
        ):
            raise _unclear(f"{where} has a {one_line(typed, 40)} that is not plain text.", "Put it in quotes.")
        elif value not in _NULL:
            fields[name] = value
    title = fields.get("title") or ("key" in fields and fields.get("body", "").strip().partition("\n")[0]) or ""
    if not title.strip():
        raise _unclear(f"{one_line(fields.get('key') or where, 80)} has no title.")
    after = [key for item in _items(fields.get("after", ""), "[,;]") for key in _references(item)]
    to = next(iter(_items([fields.get("to", "")], "")), None)
    files = _items(fields.get("files", ""), r",|(?<=`)\s+(?=`)")
    return NewTask(fields.get("key") or _key_from(title), title, fields.get("body", ""), after, files, to)


def _key_from(title: str) -> str:
    """The same at every load, so that nothing is added twice."""
    words = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
    return (
        words
        if title.isascii() and 0 < len(words) <= 40
        else f"{words[:30].rstrip('-') or 'task'}-{ids.derived_id(title)[:4]}"
    )


def _references(item: str) -> list[str]:
    """Keys, or else one task's title."""
    keys = [word for word in item.split() if word != "and"]
    return keys if len(keys) == 1 or all(re.search(r"\d", key) for key in keys) else [_key_from(item)]


def _limit(fields: Fields) -> int | None:
    for name, value in fields.items():
        if _name(name) in _LIMIT_NAMES and value not in _NULL:
            if not re.fullmatch(r"[1-9]\d{0,5}(?:\.0+)?", str(value).strip()):
                raise _unclear(f"The plan's {name} is not a number from 1 up.")
            return int(float(value))
    return None


def _from_yaml(loaded: Any) -> TaskPlan:
    top = loaded if isinstance(loaded, dict) else {"tasks": loaded or []}
    name = next((name for name in top if _name(name) == "tasks"), None)
    rest = {key: value for key, value in top.items() if key != name and _name(key) not in _LIMIT_NAMES}
    listed, ignored = (top[name], set(rest) - {"name", "title", "description"}) if name else (rest, set())
    if isinstance(listed, dict):
        listed = [{"key": key, **(each if isinstance(each, dict) else {"title": each})} for key, each in listed.items()]
    if not isinstance(listed, list):
        raise _unclear("The plan's `tasks` is not a list.")
    tasks = []
    for number, each in enumerate(listed, 1):
        if isinstance(each, dict) and len(each) == 1 and _name(key := next(iter(each))) not in _NAMES:
            each = {"key": key, **(each[key] if isinstance(each[key], dict) else {"title": each[key]})}
        tasks.append(_task(each if isinstance(each, dict) else {"title": each}, f"Task {number}", ignored))
    return TaskPlan(tasks, _limit(top), ignored=frozenset(ignored))


def _blocks(text: str) -> tuple[list[tuple[str, list[str]]], list[str], list[str]]:
    """Each task's first line with the lines under it; the lines before the first; and what is skipped."""
    from markdown_it import MarkdownIt

    lines, tokens = text.split("\n"), MarkdownIt("commonmark").disable("lheading").parse(text)
    headings = [
        (token.map[0], token.tag, tokens[number + 1].content)
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    items = [
        (token.map, re.sub(r"^\s*\S+\s*", "", lines[token.map[0]]))
        for token in tokens
        if token.type == "list_item_open" and token.level == 1 and token.map
    ]
    items = [(span, first) for span, first in items if not _field(first)]
    # The one top heading is the plan's own title.
    sections = [each for each in headings if each[1] != "h1" or [tag for _, tag, _ in headings].count("h1") > 1]
    keyed = [each for each in sections if _KEYED.fullmatch(_CHECKBOX.sub("", each[2], 1))]
    boxes = [(span, first) for span, first in items if _CHECKBOX.match(first)]
    keyed_items = [(span, first) for span, first in boxes or items if _KEYED.fullmatch(_CHECKBOX.sub("", first, 1))]
    described = any(_field(line) for line in lines if not line[:1].isspace())
    if not keyed and (boxes or keyed_items or not (sections and (described or not items))):
        chosen = boxes or items
        found = [(first, lines[span[0] + 1 : span[1]]) for span, first in chosen]
        skipped = [first for _, first in items if boxes and not _CHECKBOX.match(first)]
        return found, lines[: chosen[0][0][0] if chosen else 0], skipped
    level = max(tag for _, tag, _ in keyed) if keyed else min(tag for _, tag, _ in sections)
    starts = [each for each in keyed or sections if each[1] == level]
    taken = {start for start, _, _ in starts}
    ends = [next((at for at, tag, _ in headings if at > start and tag <= level), len(lines)) for start, _, _ in starts]
    found = [(first, lines[start + 1 : end]) for (start, _, first), end in zip(starts, ends, strict=True)]
    skipped = [each[2] for each in sections if each[1] == level and each[0] not in taken]
    return found, lines[: starts[0][0]], skipped


def _field(line: str) -> tuple[str, str] | None:
    found = _FIELD_LINE.fullmatch(line.rstrip())
    name = _NAMES.get(_name(found[1])) if found else None
    return (name, found[2] or "") if found and name in ("key", "after", "files", "to") else None


def _fields_and_body(lines: list[str]) -> Iterator[tuple[str | None, str]]:
    """Each line as a field, as an item of the field above it, or with None as part of the body."""
    fenced, listing = False, None
    for line in lines:
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (field := _field(line)):
            listing = None if field[1] else field[0]
            yield field
        elif listing and (item := re.fullmatch(r"\s*[-*+]\s+(.+)", line)):
            yield listing, item[1]
        else:
            listing = None if line.strip() else listing
            yield None, line


def _from_markdown(text: str) -> TaskPlan:
    import textwrap

    front: Fields = {}
    if found := re.match(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", text, re.DOTALL):
        front, text = documents.load(found[1]), text[found.end() :]
    blocks, opening, skipped = _blocks(text)
    front |= {line[1]: line[2] or "" for line in map(_FIELD_LINE.fullmatch, map(str.rstrip, opening)) if line}
    tasks, finished, keys = [], set(), []
    for first, lines in blocks[: 2 * limits.PLAN_TASKS]:
        is_done = bool((box := _CHECKBOX.match(first)) and box[1] != " ")
        first = first[box.end() if box else 0 :].strip()
        while (aside := re.search(r"\(([^()]{1,2000})\)$", first)) and all(map(_field, parts := _parts(aside[1]))):
            first, lines = first[: aside.start()].rstrip(), parts + lines
        keyed = _KEYED.fullmatch(first)
        fields: Fields = {"key": keyed[1], "title": keyed[2]} if keyed else {"title": first}
        body, more = list[str](), dict[str, list[str]]()
        for name, value in _fields_and_body(lines):
            (more.setdefault(name, []) if name else body).append(value)
        fields |= {name: ", ".join(filter(None, values)) for name, values in more.items()}
        task = _task(fields | {"body": textwrap.dedent("\n".join(body))}, repr(one_line(first, 80)), set())
        keys.append(task.key)
        if is_done:
            finished.add(task.key.lower())
        else:
            tasks.append(task)
    if re.findall(r"(?m)^(\d+)[.)] ", text) == (numbers := [str(number + 1) for number in range(len(keys))]):
        numbered = {number: key for number, key in zip(numbers, keys, strict=True) if number not in keys}
        tasks = [task._replace(after=[numbered.get(key.lstrip("#"), key) for key in task.after]) for task in tasks]
    return TaskPlan(tasks, _limit(front), frozenset(finished), skipped=skipped)


def _parts(aside: str) -> list[str]:
    """The fields in `(after T1, T2; files: a.py)`."""
    parts = re.split(r";|,(?=\s*[A-Za-z ]+:\s)", aside)
    return [re.sub(r"(?i)^\s*(after|depends on|needs|blocked by) (?!:)", r"\1: ", part) for part in parts]


def _from_beads(text: str) -> TaskPlan:
    issues = []
    for number, line in enumerate(text.split("\n"), 1):
        issue = None
        with suppress(ValueError, RecursionError):
            issue = json.loads(line) if line.strip() else {"_type": "blank"}
        if not isinstance(issue, dict) or (issue.get("_type", "issue") == "issue" and "id" not in issue):
            raise _unclear(f"Line {number} of the plan is not a Beads issue.", "Export it again with `bd export`.")
        issues += [issue] * (issue.get("_type", "issue") == "issue")
    after = {str(issue["id"]): list[str]() for issue in issues}
    for issue in issues:
        links = issue.get("dependencies")
        for link in links if isinstance(links, list) else ():
            link = link if isinstance(link, dict) else {"id": link}
            kind = link.get("type") or link.get("dep_type") or link.get("dependency_type") or "blocks"
            other = str(link.get("depends_on_id") or link.get("id"))
            if kind == "blocks":
                after[str(issue["id"])].append(other)
            elif kind == "parent-child" and other in after:  # an epic is finished after its parts
                after[other].append(str(issue["id"]))
    finished = {str(issue["id"]).lower() for issue in issues if issue.get("status") in ("closed", "tombstone")}
    tasks = []
    for issue in sorted(issues, key=lambda issue: rank if isinstance(rank := issue.get("priority"), int) else 2):
        key, assignee = str(issue["id"]), addresses.fold(str(issue.get("assignee") or ""))
        parts = [issue.get(name) for name in ("description", "design", "acceptance_criteria", "notes")]
        title, body = str(issue.get("title") or ""), "\n\n".join(documents.strings(parts))
        if len(title) > limits.TASK_TITLE_CHARACTERS:
            title, body = one_line(title, limits.TASK_TITLE_CHARACTERS), f"{title}\n\n{body}"
        if key.lower() not in finished:
            tasks.append(
                NewTask(key, title, body, after[key], (), assignee if addresses.is_address(assignee) else None)
            )
    return TaskPlan(tasks, None, frozenset(finished), loose_assignees=True)
