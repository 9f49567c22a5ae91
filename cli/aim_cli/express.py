"""The everyday forms of the commonest commands, without click, whose import is a quarter of their time.

Anything else, a mistake included, is declined before it has any effect, and takes the ordinary way.
"""

from aim_cli import context, output, posting
from chalkboard import actions

_SHARED = {"--json": "json", "--hub": "hub", "--as": "address"}
_FOR_SENDING = ("--no-ack", "--body-file", "--idempotency-key", "--thread")


def run(command: str, arguments: list[str]) -> int | None:
    """`arguments` follow `command`. Gives the exit status, or None if they were declined."""
    words, given, rest = [], dict[str, str](), iter(arguments)
    for word in rest:
        if not word.startswith("-"):
            words.append(word)
        elif word in _SHARED or (command == "mail send" and word in _FOR_SENDING):
            given[word] = word if word in ("--json", "--no-ack") else next(rest, "")
        else:
            return None
    fits = {"mail send": len(words) == 2 or (len(words) == 3 and "--body-file" not in given), "reserve": bool(words)}
    if "" in given.values() or not fits.get(command, not words) or not (action := actions.find(command)):
        return None
    output.chosen.update({name: given[option] for option, name in _SHARED.items() if option in given})
    values: dict[str, object] = {"whole": output.wants_json()} if command == "mail check" else {}
    if command == "reserve":
        values = {"patterns": words}
    elif command == "mail send":
        body = posting.typed_body(words[2] if words[2:] else None, given.get("--body-file"))
        values = {"to": words[0], "subject": words[1], "body": body, "ack": False if "--no-ack" in given else None}
        values |= {"thread": given.get("--thread"), "idempotency_key": given.get("--idempotency-key")}
    return context.perform(action(**values))
