"""The everyday forms of the commonest commands, without click, whose import is a quarter of their time.

Anything else, a mistake included, is declined before it has any effect, and takes the ordinary way.
"""

from aim_cli import context, output
from chalkboard import actions

_SHARED = {"--json": "json", "--hub": "hub", "--as": "address"}
_OPTIONS = {"mail send": ("--no-ack", "--body-file", "--idempotency-key", "--thread"), "task done": ("--note",)}
# How many words each takes, if any.
_WORDS = {"mail send": range(2, 4), "reserve": range(1, 1 << 20), "task claim": range(2), "task done": range(1, 2)}
_WORDS["mail search"] = _WORDS["reserve"]


def run(command: str, arguments: list[str]) -> int | None:
    """`arguments` follow `command`. Gives the exit status, or None if they were declined."""
    words, given, rest = [], dict[str, str](), iter(arguments)
    for word in rest:
        if not word.startswith("-"):
            words.append(word)
        elif word in _SHARED or word in _OPTIONS.get(command, ()):
            given[word] = word if word in ("--json", "--no-ack") else next(rest, "")
        else:
            return None
    fits = len(words) in _WORDS.get(command, range(1)) and not (words[2:] and "--body-file" in given)
    if "" in given.values() or not fits or not (action := actions.find(command)):
        return None
    output.chosen.update({name: given[option] for option, name in _SHARED.items() if option in given})
    values: dict[str, object] = {"whole": output.wants_json()} if command == "mail check" else {}
    if command == "reserve":
        values = {"patterns": words}
    elif command == "mail search":
        values = {"text": words}
    elif command == "mail send":
        from aim_cli import posting

        body = posting.typed_body(words[2] if words[2:] else None, given.get("--body-file"))
        values = {"to": words[0], "subject": words[1], "body": body, "ack": False if "--no-ack" in given else None}
        values |= {"thread": given.get("--thread"), "idempotency_key": given.get("--idempotency-key")}
    elif words:
        values = {"task_key": words[0], **({"note": given["--note"]} if "--note" in given else {})}
    return context.perform(action(**values))
