"""The everyday forms of `aim mail send`, without click, whose import is a quarter of such a command.

Anything else, a mistake included, is declined before it has any effect, and takes the ordinary way.
"""

from aim_cli import context, output, posting
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session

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
    session = Session(context.workspace())
    if drop_folder.state_is_read_only(session.hub) or drop_folder.is_in_use(session.workspace):
        return False
    body = posting.read_body(given["--body-file"]) if "--body-file" in given else "".join(words[2:])
    posting.hint_at_slips(body)
    draft = Draft(
        words[0],
        words[1],
        body,
        ack=False if "--no-ack" in given else None,
        thread=given.get("--thread"),
        idempotency_key=given.get("--idempotency-key"),
    )
    posting.report(sending.send(session, draft))
    return True
