"""The everyday forms of `aim mail send`, without click, whose import is a quarter of such a command.

Anything else, a mistake included, is declined before it has any effect, and takes the ordinary way.
"""

from aim_cli import context, output, posting
from chalkboard.actions.mail.send import SendMail

_FLAGS = ("--json", "--no-ack")
_OPTIONS = ("--hub", "--as", "--body-file", "--idempotency-key", "--thread")


def send(arguments: list[str]) -> bool:
    """`arguments` follow `mail send`. False if they were declined."""
    words, given, rest = [], dict[str, str](), iter(arguments)
    for word in rest:
        if word in _FLAGS:
            given[word] = word
        elif word in _OPTIONS and (value := next(rest, "")):
            given[word] = value
        elif word.startswith("-"):
            return False
        else:
            words.append(word)
    if len(words) not in ((2,) if "--body-file" in given else (2, 3)):
        return False
    shared = {"json": "--json", "hub": "--hub", "address": "--as"}
    output.chosen.update({name: given[option] for name, option in shared.items() if option in given})
    body = posting.typed_body(words[2] if words[2:] else None, given.get("--body-file"))
    action = SendMail(to=words[0], subject=words[1], body=body, ack=False if "--no-ack" in given else None)
    context.perform(action.replace(thread=given.get("--thread"), idempotency_key=given.get("--idempotency-key")))
    return True
