import sys

import pytest

if sys.platform == "win32":
    pytest.skip("Windows has no pseudo-terminals", allow_module_level=True)

from aim_cli.hosts.terminal import Typist

LINE = b"You have mail waiting"


@pytest.fixture
def typist():
    lines = [LINE.decode()]
    return Typist(lambda: lines.pop() if lines else None, quiet=3, now=0)


def test_a_line_is_typed_once_after_the_quiet_time_and_entered_once_it_shows(typist):
    typist.saw_output(b"thinking", 2)
    assert typist.keys(4) == b""
    assert typist.keys(5) == LINE
    assert typist.keys(6) == b""
    typist.saw_output(b"\x1b[1m| You\x1b[1Chave mail |\r\n| wai", 6)
    assert typist.keys(6) == b"\r"
    assert typist.keys(100) == b""


def test_a_blinking_cursor_and_the_terminal_s_own_reports_are_not_activity(typist):
    typist.saw_output(b"\x1b[?25l\x1b]0;title\x07", 2.9)
    typist.saw_input(b"\x1b[I\x1b[12;1R", 2.9)
    assert typist.keys(3) == LINE


def test_a_program_that_asks_for_bracketed_paste_gets_it(typist):
    typist.saw_output(b"\x1b[?20", 0)
    typist.saw_output(b"04h", 0)
    assert typist.keys(3) == b"\x1b[200~" + LINE + b"\x1b[201~"


@pytest.mark.parametrize(
    "keys",
    [b"please fi", b"one\\\r", b"one\x1b\r", b"one\x1b[13;2u", b"one\x1b", b"\x1b[A", b"\x1b[200~one\r\x1b[201~"],
)
def test_nothing_is_typed_into_a_line_that_a_person_has_left_unfinished(typist, keys):
    typist.saw_input(keys, 1)
    assert typist.keys(100_000) == b""
    typist.saw_input(b"x it\r", 100_000)
    assert typist.keys(100_003) == LINE


@pytest.mark.parametrize("keys", ["né\x7f\x7f".encode(), b"no\x15", b"no\x03", b"no\x1b[99;5u", b"\x1b"])
def test_a_line_that_was_cleared_holds_nothing_back(typist, keys):
    typist.saw_input(keys, 1)
    assert typist.keys(4) == LINE


def test_a_dialog_is_never_answered_and_the_line_comes_again_after_it(typist):
    assert typist.keys(3) == LINE
    typist.saw_output(b"Allow this command? [Yes] No", 3)
    assert [typist.keys(now) for now in range(4, 60)] == [b""] * 56
    typist.saw_input(b"\r", 60)
    assert typist.keys(63) == LINE
