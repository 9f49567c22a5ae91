"""The first screen of help is short, and leads to all the rest."""

import re

import pytest

from aim_cli.commands import EVERYDAY
from tests.support import reference

COMMANDS = dict(reference.walk())


@pytest.fixture
def newcomer(world):
    return world.agent("newcomer", init=False)


def test_help_shows_about_a_dozen_real_commands_and_the_way_to_the_rest(newcomer):
    shown = newcomer.aim("--help").out
    listed = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", shown, re.MULTILINE)
    assert listed == [*EVERYDAY["For agents"], *EVERYDAY["For people"]]
    assert len(listed) <= 14 and all(("aim", *name.split()) in COMMANDS for name in listed)
    assert "`aim help` lists every command" in shown
    everything = re.findall(r"^  ([a-z]+)  ", newcomer.aim("help").out, re.MULTILINE)
    assert everything == [path[1] for path, command in COMMANDS.items() if len(path) == 2 and not command.hidden]


@pytest.mark.parametrize("words", [["mail"], ["mail", "send"], ["roster", "label", "create"]])
def test_help_explains_one_command(newcomer, words):
    assert newcomer.aim("help", *words).out == newcomer.aim(*words, "--help").out


@pytest.mark.parametrize(
    ("typed", "meant"), [("send", "mail send"), ("plan", "task plan"), ("unpause", "pause --undo")]
)
def test_a_mistyped_command_suggests_the_right_one(newcomer, typed, meant):
    assert f"`aim {meant}`" in newcomer.aim("help", typed, status=2).err
    assert f"`aim {meant}`" in newcomer.aim(typed, status=2).err
