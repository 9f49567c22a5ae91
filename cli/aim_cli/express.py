"""The everyday forms of `aim mail send`, `check` and `list`, without click, whose import is a quarter of their time.

Anything else, a mistake included, is declined before it has any effect, and takes the ordinary way.
"""

from aim_cli import context, output, posting
from chalkboard import actions

_SHARED = {"--json": "json", "--hub": "hub", "--as": "address"}
_FOR_SENDING = ("--no-ack", "--body-file", "--idempotency-key", "--thread")


def run(command: str, arguments: list[str]) -> int | None:
    """`arguments` follow `mail COMMAND`. Gives the exit status, or None if they were declined."""
    words, given, rest, sends = [], dict[str, str](), iter(arguments), command == "send"
    for word in rest:
        if sends and not word.startswith("-"):
            words.append(word)
        elif word in _SHARED or (sends and word in _FOR_SENDING):
            given[word] = word if word in ("--json", "--no-ack") else next(rest, "")
        else:
            return None
    if "" in given.values() or (sends and len(words) not in ((2,) if "--body-file" in given else (2, 3))):
        return None
    output.chosen.update({name: given[option] for option, name in _SHARED.items() if option in given})
    values: dict[str, object] = {"whole": output.wants_json()} if command == "check" else {}
    if sends:
        body = posting.typed_body(words[2] if words[2:] else None, given.get("--body-file"))
        values = {"to": words[0], "subject": words[1], "body": body, "ack": False if "--no-ack" in given else None}
        values |= {"thread": given.get("--thread"), "idempotency_key": given.get("--idempotency-key")}
    action = actions.find(f"mail {command}")
    return context.perform(action(**values)) if action else None
