import os
import re
import select
import sys
from pathlib import Path

import pytest

from chalkboard.format import documents
from chalkboard.session import person_keys
from tests.people.typing_person import PASSPHRASE, as_person, ask, typing
from tests.support import schemas
from tests.support.world import AIM

OTHER = "velvet anchor puddle nine"
# Makes the terminal that is named first the controlling one, as a login does.
_LOGIN = "import os, sys; os.setsid(); os.open(sys.argv[1], os.O_RDWR); os.execv(sys.argv[2], sys.argv[2:])"


def keys(agent):
    return {person["name"]: len(person["keys"]) for person in agent.json("person", "list")["people"]}


def at_a_terminal(agent, *arguments, typed=(), attended=False):
    """A real process on a real terminal. Gives its exit status, and what the terminal showed."""
    ours, theirs = os.openpty()
    try:
        program = [sys.executable, "-c", _LOGIN, os.ttyname(theirs), *AIM]
        process, screen = agent.start(*arguments, program=program, **({"stdin": theirs} if attended else {})), b""
        for number, line in enumerate(typed, 1):
            while screen.count(b"Passphrase:") < number:
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 4096)
            os.write(ours, f"{line}\n".encode())
        process.wait(60)
        while select.select([ours], [], [], 0)[0]:
            screen += os.read(ours, 4096)
        return process.returncode, screen.decode()
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's terminals")
def test_the_passphrase_comes_from_the_controlling_terminal_and_nowhere_else(world, backend):
    piped = backend.run("person", "add", "lead", stdin=f"{PASSPHRASE}\n".encode() * 2, status=1, start_new_session=True)
    assert "no terminal" in piped.err
    status, screen = at_a_terminal(backend, "person", "add", "lead", typed=[PASSPHRASE] * 2)
    assert (status, PASSPHRASE in screen) == (0, False)
    (stored,) = Path(backend.env["AIM_CONFIG_DIR"], "people").iterdir()
    assert '"cost": 18' in stored.read_text()

    status, screen = at_a_terminal(backend, "approve", ask(backend)["id"], typed=[PASSPHRASE])
    assert (status, "> May I drop staging?" in screen) == (0, True)
    ask(backend, status=0)
    at_a_terminal(backend, "--as", "human", "mail", "send", "backend", "Typed", typed=[PASSPHRASE], attended=True)
    assert at_a_terminal(backend, "--as", "human", "mail", "send", "backend", "From a host's tool") == (0, "")
    assert [mail["trust"] for mail in backend.unread()] == ["verified", "unsigned"]


@pytest.mark.parametrize(
    ("name", "typed", "code"),
    [
        ("lead", ["short"], "weak_passphrase"),
        ("lead", [PASSPHRASE, OTHER], "wrong_passphrase"),
        ("human", [], "bad_address"),
    ],
)
def test_a_slip_enrols_nobody(backend, name, typed, code):
    with typing(*typed):
        assert backend.json("person", "add", name, status=1)["error"]["code"] == code
    assert keys(backend) == {}


@pytest.mark.slow
def test_a_second_machine_and_recovery_by_a_second_person(world, lead):
    assert lead.json("person", "add", "Lead")["status"] == "unchanged"
    assert lead.json("person", "remove", "lead", status=1)["error"]["code"] == "last_person"
    laptop = world.agent("laptop", "laptop")

    def code_from(agent, name, passphrase):
        with typing(passphrase, passphrase):
            return re.search(r"--machine (\S+)`", agent.aim("person", "add", name, status=1).err)[1]

    code = code_from(laptop, "lead", OTHER)
    assert lead.json("person", "add", "lead", "--machine", code[:-4], status=1)["error"]["code"] == "bad_key"
    second = as_person(lead, "person", "add", "lead", "--machine", code)["fingerprint"]
    as_person(laptop, "approve", ask(lead)["id"], passphrase=OTHER)
    unlocked = person_keys.unlock(laptop.session(), OTHER)
    assert as_person(lead, "person", "remove", "lead", "--key", second)["removed"] == [second]
    assert ask(lead, status=0)["person"] == "lead"
    unlocked.hub.sync()
    with pytest.raises(Exception, match="no longer enrolled"):
        person_keys.in_use(unlocked)

    as_person(lead, "person", "add", "deputy", "--machine", code_from(laptop, "deputy", OTHER))
    as_person(laptop, "person", "remove", "lead", passphrase=OTHER)
    as_person(
        laptop, "person", "add", "lead", "--machine", code_from(lead, "lead", "a new one at last"), passphrase=OTHER
    )
    as_person(lead, "approve", ask(lead, key="later")["id"], passphrase="a new one at last")
    assert keys(lead) == {"deputy": 1, "lead": 1}
    for path in world.files("teams/human/"):
        schemas.validate("hub/person", documents.load(world.read(path)))
