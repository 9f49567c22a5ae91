import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from aim_cli import demo_story, output, parsing
from chalkboard.base import Refused, do
from chalkboard.session import config

_AIM = [sys.executable, "-P", "-m", "aim_cli"]
_LEAD = "lead"


class _Stage:
    """Runs the real commands, with a hub, state, keys and Git settings that all stay inside one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.hub = folder, folder / "hub.git"
        self.steps: list[dict[str, str]] = []
        self.own = {f"AIM_{kind.upper()}_DIR": str(folder / kind) for kind in ("state", "config", "data")}

    def home(self, agent: str) -> Path:
        return self.folder / ("shop" if agent == _LEAD else f"shop-{agent}")

    def call(self, agent: str, *command: str, may_fail: bool = False) -> str:
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("AIM_", "GIT_"))}
        variables |= self.own | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {f"GIT_{role}_NAME": agent, f"GIT_{role}_EMAIL": f"{agent}@chalkboard.invalid"}
        done = subprocess.run(
            command,
            cwd=self.home(agent),
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode and not may_fail:
            raise Refused(f"`{shlex.join(command)}` failed: {done.stderr.strip()}", "Run " + do("doctor") + ".")
        return done.stdout.rstrip()

    def show(self, agent: str, typed: str, printed: str) -> None:
        self.steps.append({"team": agent, "command": typed, "output": printed})
        if not output.wants_json():
            click.secho(f"{agent}$ {typed}", bold=True)
            click.echo(f"{printed}\n" if printed else "")

    def aim(self, agent: str, *words: str) -> str:
        printed = self.call(agent, *_AIM, *words)
        self.show(agent, f"{output.shell().program} {shlex.join(words)}", printed)
        return printed

    def merge(self, agent: str, *branches: str) -> None:
        for branch in branches:
            self.call(agent, "git", "merge", "--quiet", "--no-edit", branch)
        self.show(agent, "; ".join(f"git merge {branch}" for branch in branches), "")

    def write(self, agent: str, name: str, text: str) -> None:
        (path := self.home(agent) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def commit(self, agent: str, subject: str) -> None:
        self.call(agent, "git", "add", "--all")
        self.call(agent, "git", "commit", "--quiet", "--message", subject)

    def finish(self, agent: str, key: str, *, is_written: bool = False) -> None:
        name, text, note = demo_story.WORK[key]
        if not is_written:
            self.write(agent, name, text)
        self.commit(agent, f"Add {key}")
        self.aim(agent, "task", "done", key, "--note", note)


def _play(stage: _Stage) -> None:
    for name, text in demo_story.START.items():
        stage.write(_LEAD, name, text)
    stage.call(_LEAD, "git", "init", "--quiet", "--initial-branch=main")
    stage.commit(_LEAD, "Start the shop")
    # Its own config comes first, so that one in a folder above is never taken for it.
    config.update_section(stage.home(_LEAD) / config.CONFIG, {"team_id": _LEAD})
    stage.aim(_LEAD, "init", "--team", _LEAD, "--hub", str(stage.hub))
    stage.aim(_LEAD, "fleet", "add", "w1", "w2", "w3")
    stage.aim(_LEAD, "task", "plan", "plan.md")
    stage.aim(_LEAD, "decide", "Money is in whole cents")
    for worker in ("w1", "w2", "w3"):
        stage.aim(worker, "task", "claim")

    question = re.findall(
        r"\w+", stage.aim("w2", "mail", "send", _LEAD, "May a cart repeat a name?", "--thread", "cart")
    )[1]
    stock, text, _ = demo_story.WORK["stock"]
    watched = [] if os.name == "nt" else [*_AIM, "run", "--"]  # which needs a pseudo-terminal
    stage.call("w3", *watched, sys.executable, "-c", demo_story.DOOMED, stock, text, may_fail=True)
    stage.show("w3", f"# writes {stock}, and is killed before it can commit", "")
    stage.finish("w1", "prices")
    stage.aim(_LEAD, "status")
    stage.aim(_LEAD, "wait")
    stage.aim(_LEAD, "mail", "reply", question, "Yes.")
    stage.aim("w2", "wait", "--for", question)
    stage.finish("w2", "cart")

    stage.aim("w1", "task", "takeover", "w3", "--reason", "It was killed")
    shutil.copy(stage.home("w3") / stock, stage.home("w1") / stock)
    stage.finish("w1", "stock", is_written=True)
    stage.merge(_LEAD, "w1", "w2")
    for worker, key in (("w2", "checkout"), ("w1", "docs")):
        stage.merge(worker, "main")
        stage.aim(worker, "task", "claim")
        stage.finish(worker, key)
        stage.merge(_LEAD, worker)
    stage.show(_LEAD, "python check.py", stage.call(_LEAD, sys.executable, "check.py"))
    stage.aim(_LEAD, "status", "--since", "1h")


@click.command("demo")
@click.argument("folder", required=False, type=Path)
@parsing.json_option
def command(folder: Path | None) -> None:
    """Play a lead and three workers who take a plan to a clean merge, though one is killed. All stays in FOLDER.

    FOLDER must be new or empty; the default is a new temporary folder. Your own hubs and settings are not touched.
    """
    folder = (folder or Path(tempfile.mkdtemp(prefix="aim-demo-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Refused(f"{folder} is not empty.", "Name a new folder, or none.")
    stage = _Stage(folder)
    _play(stage)
    log = stage.call(_LEAD, "git", f"--git-dir={stage.hub}", "log", "--reverse", "--format=%s").splitlines()
    if os.name == "nt":
        setup = [f"$env:{name} = '{value}'" for name, value in stage.own.items()] + [f"cd '{stage.home(_LEAD)}'"]
    else:
        setup = [f"export {name}={shlex.quote(value)}" for name, value in stage.own.items()]
        setup.append(shlex.join(["cd", str(stage.home(_LEAD))]))
    program = sys.argv[0] if Path(sys.argv[0]).stem == output.shell().program else output.shell().program
    setup.append(f"{os.path.abspath(program) if os.sep in program else program} log")
    text = "To explore, in a new shell:\n" + "\n".join(f"  {line}" for line in setup)
    output.emit({"folder": str(folder), "hub": str(stage.hub), "steps": stage.steps, "log": log}, text)
