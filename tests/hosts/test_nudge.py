import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time

import pytest

from aim_daemon import nudge
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.hints import Shell


def until(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return found


@pytest.fixture
def tmux(monkeypatch):
    """Runs commands on a tmux server of this test's own."""
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    # A socket's path must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMUX_TMPDIR", folder)
        monkeypatch.delenv("TMUX", raising=False)
        monkeypatch.delenv("TMUX_PANE", raising=False)

        def run(*arguments):
            return subprocess.check_output(["tmux", "-f", "/dev/null", *arguments], text=True).strip()

        run("new-session", "-d", "-s", "other", "cat")
        yield run
        run("kill-server")


def start_agent(tmux, typed, before="true"):
    pane = tmux("new-session", "-d", "-P", "-F", "#D", "-s", "agent", f"{before}; cat > {shlex.quote(str(typed))}")
    until(typed.exists)
    return pane


def test_each_notice_reaches_the_program_in_the_pane_even_while_a_person_scrolls(tmux, tmp_path):
    typed = tmp_path / "typed"
    pane = start_agent(tmux, typed)
    assert nudge.check_pane("agent") == pane
    nudge.type_into_pane(pane, nudge.notice("backend#one"))
    tmux("copy-mode", "-t", pane)
    nudge.type_into_pane(pane, nudge.notice("backend#one"))
    until(lambda: typed.read_text().count("\n") == 2)
    assert typed.read_text().splitlines() == [nudge.notice("backend#one")] * 2
    assert tmux("list-buffers") == ""


@pytest.mark.parametrize("prompt", ["", "> ", "me@box:~$ "])
def test_a_half_typed_line_is_neither_added_to_nor_submitted(tmux, tmp_path, prompt):
    typed = tmp_path / "typed"
    pane = start_agent(tmux, typed, before=f"printf '{prompt}'")
    tmux("send-keys", "-t", pane, "-l", "remove all > ")
    until(lambda: "remove all" in tmux("capture-pane", "-p", "-t", pane))
    with pytest.raises(TryLater, match="not empty"):
        nudge.type_into_pane(pane, nudge.notice("backend"))
    tmux("send-keys", "-t", pane, "C-u")
    until(lambda: "remove" not in tmux("capture-pane", "-p", "-t", pane))
    nudge.type_into_pane(pane, nudge.notice("backend"))
    assert until(typed.read_text) == nudge.notice("backend") + "\n"


def test_enter_is_not_pressed_in_a_dialog_that_shows_no_text(tmux, tmp_path, monkeypatch):
    monkeypatch.setattr(nudge, "ECHO_PATIENCE", 0.3)
    typed = tmp_path / "typed"
    pane = start_agent(tmux, typed, before="stty raw -echo")
    with pytest.raises(TryLater, match="not taking text"):
        nudge.type_into_pane(pane, nudge.notice("backend"))
    assert until(typed.read_bytes) == nudge.notice("backend").encode()


@pytest.mark.parametrize("target", ["%999", "missing:3"])
def test_an_unknown_pane_is_refused_and_no_other_is_typed_into(tmux, target):
    with pytest.raises(Refused, match="Cannot reach tmux pane"):
        nudge.type_into_pane(target, nudge.notice("backend"))
    assert tmux("capture-pane", "-p", "-t", "other") == ""


def test_a_machine_without_tmux_is_told_what_to_use(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match="--notify"):
        nudge.check_pane("%1")


def test_a_program_name_holding_shell_syntax_is_not_typed(monkeypatch):
    assert nudge.notice("backend", Shell("aim; touch x")).endswith("run: aim mail check --as backend")


def python_command(tmp_path, source):
    script = tmp_path / "notify.py"
    script.write_text(source)
    return f'"{sys.executable}" "{script}"'


def test_the_notify_command_gets_facts_but_no_wording_of_a_sender(tmp_path):
    seen = tmp_path / "seen.json"
    command = python_command(tmp_path, f"import json, os; json.dump(dict(os.environ), open({str(seen)!r}, 'w'))")
    arrivals = [nudge.Arrival("a1", "docs", True), nudge.Arrival("b2", "docs"), nudge.Arrival("c3", "$(date) now")]
    nudge.run_command(command, "backend", arrivals)
    assert {name: value for name, value in json.loads(seen.read_text()).items() if name.startswith("AIM_MAIL_")} == {
        "AIM_MAIL_TO": "backend",
        "AIM_MAIL_COUNT": "3",
        "AIM_MAIL_URGENT": "1",
        "AIM_MAIL_IDS": "a1 b2 c3",
        "AIM_MAIL_FROM": "docs unknown",
        "AIM_MAIL_NOTICE": nudge.notice("backend"),
    }


def test_a_notify_command_that_fails_or_hangs_is_reported(tmp_path):
    with pytest.raises(Refused, match="status 3"):
        nudge.run_command("exit 3", "backend", [])
    with pytest.raises(Refused, match="stopped after"):
        nudge.run_command(python_command(tmp_path, "import time; time.sleep(600)"), "backend", [], timeout=0.2)
