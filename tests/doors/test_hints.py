"""A hint names a real command, and only a shell is told of flags."""

import ast
import json
import re
import shlex

import click
import pytest

from chalkboard.base.hints import Shell, Step, Tip
from tests.doors.ways_in import mcp_tools
from tests.support import reference, source
from tests.support.world import git

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# What stands for a value that is only known when the hint is given, where not any word would do.
_SAMPLES = {"self.importance": "high", "host.name": "claude", "first": "hub upgrade", "HOST": "claude"}
# Only the command shows the sentences of these parts of the library.
_SHELL_ONLY = ("sentence/", "export/", "mail/briefing.py", "reservations/git_hooks.py")


def calls(*names):
    found = source.every(ast.Call)
    return [(path, call) for path, call in found if isinstance(call.func, ast.Name) and call.func.id in names]


def sample(node):
    return _SAMPLES.get(text := node.value if isinstance(node, ast.Constant) else ast.unparse(node)) or (
        text if isinstance(node, ast.Constant) else "1"
    )


def parse(words, commands):
    """Raises click's error if `words` would not be understood. Runs nothing."""
    path = max((path for path in commands if list(path) == words[: len(path)]), key=len)
    assert not isinstance(commands[path], click.Group), words
    # Click keeps the help option that it first makes, so it must be the one that `aim` asks for.
    commands[path].make_context(path[-1], words[len(path) :], help_option_names=["-h", "--help"]).close()


def test_every_hinted_command_exists_and_parses():
    commands, faults = dict(reference.walk()), []
    for path, call in calls("do", "theirs"):
        action, *words = map(sample, call.args)
        options = {option.arg: sample(option.value) for option in call.keywords if option.arg}
        # An option that is named like a Python keyword is given in a dictionary.
        options |= {key.value: "1" for option in call.keywords if not option.arg for key in option.value.keys}
        line = Shell().command(Step(action, words, options, mine=False))
        try:
            parse(shlex.split(line), commands)
        except click.exceptions.Exit as leaving:
            assert (leaving.exit_code, options) == (0, {"help": True})
        except click.UsageError as error:
            # With no arguments at all, a hint only mentions its command.
            if words or options or not isinstance(error, click.MissingParameter):
                faults.append(f"{path}:{call.lineno}: {line}: {error.format_message()}")
    assert faults == []
    assert len(calls("do", "theirs")) > 100


def test_every_tip_names_an_option_of_some_command():
    offered = {flag for _, command in reference.walk() for option in command.params for flag in option.opts}
    named = {Shell().word(Tip(call.args[0].value, "{}")) for _, call in calls("tip")}
    assert named and named <= offered


def test_the_library_spells_no_flag_in_its_sentences():
    """Git's own arguments and commands aside. Actions are left out, since they hold the commands' help."""
    spelled = [
        f"{path}:{node.lineno}: {node.value}"
        for path, node in source.strings()
        if path.parts[0] == "chalkboard" and path.parts[1] != "actions"
        if not path.as_posix().removeprefix("chalkboard/").startswith(_SHELL_ONLY)
        if re.search(r"\b[a-z]+ --[a-z]", re.sub(r"`git [^`]*|^-.*", "", node.value))
    ]
    assert spelled == []


def test_no_hint_is_formatted_into_a_string():
    """That would word it for a shell, and without the reader's hub and identity."""
    hints = {call for _, call in calls("do", "theirs", "tip")}
    formatted = [(path, node.value) for path, node in source.every(ast.FormattedValue)]
    formatted += [(path, call.args[0]) for path, call in calls("str") if call.args]
    worded = {
        part
        for _, call in source.every(ast.Call)
        if getattr(call.func, "attr", getattr(call.func, "id", "")) == "say"
        for part in ast.walk(call)
    }
    assert [f"{path}:{node.lineno}" for path, node in formatted if hints.intersection(ast.walk(node)) - worded] == []


@pytest.fixture
def troubles(world, backend, frontend):
    """Mail that frontend cannot send, each with a flag in the command's refusal."""
    world.agent("legal").aim("roster", "contact", "restrict")
    backend.aim("hub", "policy", "pacing.max_unanswered", "1")
    frontend.send("backend", "Unanswered")
    mails = {
        "unknown": {"to": "nobody", "subject": "Hello", "body": ""},
        "restricted": {"to": "legal", "subject": "Hello", "body": ""},
        "paced": {"to": "backend", "subject": "Another", "body": ""},
        "secret": {"to": "human", "subject": "Key", "body": "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"},
        "not text": {"to": "human", "subject": "Bytes", "body": "\0"},
    }
    for mail in mails.values():
        assert FLAG.search(frontend.aim("mail", "send", *mail.values(), status=1).err), mail
    return mails


def test_mcp_names_no_flag(world, backend, frontend, troubles):
    for agent in (backend, frontend):
        git(agent.folder, "init", "-q", "-b", "main")
        git(agent.folder, "remote", "add", "origin", "https://example.invalid/acme/shop.git")
    backend.aim("reserve", "api.py")
    own = frontend.send("frontend", "To myself", "--no-ack")
    with mcp_tools(frontend) as call:
        refusals = {name: call("send", **mail)["error"] for name, mail in troubles.items()}
        refusals["held"] = call("reserve", patterns="api.py")["error"]
        refusals["not found"] = call("read", id="nosuchid")["error"]
        refusals["not a recipient"] = call("withdraw", id=own, to="backend")["error"]
        answers = [call("release", patterns="api.py"), call("start"), call("inbox", limit=1), call("read")]
        answers += [call("search", text="e", limit=1), call("who", holds="."), call("withdraw", id=own)]
        with world.offline():
            answers += [call("send", to="human", subject="Later"), call("inbox"), call("reserve", patterns="a.py")]
        frontend.aim("retire")
        refusals["retired"] = call("send", to="human", subject="Hello")["error"]
    assert FLAG.findall(json.dumps([refusals, answers])) == []
    assert "inbox(include_read=true)" in refusals["not found"]["hint"]
    # Without its option, each of these would be another command.
    assert "undo" in refusals["retired"]["hint"] and "awaiting" in refusals["paced"]["hint"]


def test_the_board_names_no_flag(world, frontend, troubles):
    pytest.importorskip("starlette", reason="the web extra is not installed")
    from tests.board.client import Client

    board = Client(world, frontend.session())
    refusals = {name: board.submit("write", ack="on", **mail) for name, mail in troubles.items()}
    pages = [board.get(page) for page in ("", "mail", "held", "teams", "history")]
    pages += [board.get("thread", status=404, at="nosuchid"), board.submit("acknowledge", id="nosuchid")]
    pages += [board.submit("release", id="nosuchid")]
    frontend.aim("retire")
    refusals["retired"] = board.submit("write", to="human", subject="Hello")
    assert {answer.status for answer in refusals.values()} == {422}
    assert [flag for answer in [*refusals.values(), *pages] for flag in FLAG.findall(answer.text)] == []
    assert "undo" in refusals["retired"].text
