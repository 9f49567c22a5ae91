"""A person at the terminal, for commands that run in the test's own process."""

from contextlib import contextmanager
from unittest import mock

from aim_cli import controlling_terminal

PASSPHRASE = "kettle lantern orbit moss"


@contextmanager
def typing(*passphrases):
    """Gives what the terminal showed. Every passphrase must be asked for."""
    screen, left = [], list(passphrases)
    fakes = {"show": screen.append, "passphrase": lambda: left.pop(0), "is_attended": lambda: True}
    with mock.patch.multiple(controlling_terminal, **fakes):
        yield screen
    assert not left


def as_person(agent, *arguments, passphrase=PASSPHRASE, **options):
    with typing(passphrase):
        return agent.json(*arguments, **options)


def ask(agent, question="May I drop staging?", *arguments, key="drop", status=75, **options):
    keyed = ["--idempotency-key", key] if key else []
    return agent.json("ask", question, "--wait", "0", *keyed, *arguments, status=status, **options)
