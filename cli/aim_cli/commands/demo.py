import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from aim_cli import context, output, parsing
from chalkboard.base import Refused, do
from chalkboard.git import runner
from chalkboard.session import config


class _Stage:
    """Runs the real commands, with a hub, state and keys that all stay inside one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.steps: list[dict[str, str]] = []
        self.own = {f"AIM_{kind.upper()}_DIR": str(folder / kind) for kind in ("state", "config", "data")}

    def run(self, team: str, *arguments: str, quiet: bool = False) -> str:
        (self.folder / team).mkdir(exist_ok=True)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AIM_")} | self.own
        command = [sys.executable, "-P", "-m", "aim_cli", *arguments]
        done = subprocess.run(command, cwd=self.folder / team, env=environment, capture_output=True, encoding="utf-8")
        typed = f"{output.shell().program} {shlex.join(arguments)}"
        if done.returncode:
            raise Refused(f"`{typed}` failed: {done.stderr.strip()}", "Run " + do("doctor") + ".")
        printed = done.stdout.partition("\n")[0] if quiet else done.stdout.rstrip()
        self.steps.append({"team": team, "command": typed, "output": printed})
        if not output.wants_json():
            click.secho(f"{team}$ {typed}", bold=True)
            click.echo(f"{printed}\n")
        return printed

    def join(self, team: str, description: str, hub: Path) -> None:
        # Its own config comes first, so that one in a folder above is never taken for it.
        config.update_section(self.folder / team / config.CONFIG, {"team_id": team})
        self.run(team, "init", "--team", team, "--description", description, "--hub", str(hub), quiet=True)


@click.command("demo")
@click.argument("folder", required=False, type=Path)
@parsing.json_option
def command(folder: Path | None) -> None:
    """Play a real exchange between two teams on a fresh local hub, and leave it in FOLDER to explore.

    FOLDER must be new or empty; the default is a new temporary folder. Your own hubs and settings are not touched.
    """
    folder = (folder or Path(tempfile.mkdtemp(prefix="aim-demo-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Refused(f"{folder} is not empty.", "Name a new folder, or none.")
    stage, hub = _Stage(folder), folder / "hub.git"
    stage.join("backend", "API and database", hub)
    stage.join("frontend", "Web app", hub)
    sent = stage.run("backend", "mail", "send", "frontend", "Orders API v2", "Please move to /v2/orders by Friday.")
    message_id = re.findall(r"\w+", sent)[1]
    stage.run("frontend", "mail", "check")
    stage.run("frontend", "mail", "reply", message_id, "Done on branch orders-v2; the tests pass.")
    stage.run("backend", "mail", "check")
    stage.run("backend", "mail", "status", message_id)
    stage.run("backend", "mail", "send", "frontend", "v1 goes away on Monday", "--no-ack")
    log = (
        runner.local(context.environment(), [f"--git-dir={hub}", "log", "--reverse", "--format=%s"])
        .output.decode()
        .splitlines()
    )
    if os.name == "nt":
        setup = [f"$env:{name} = '{value}'" for name, value in stage.own.items()] + [f"cd '{folder / 'frontend'}'"]
    else:
        setup = [f"export {name}={shlex.quote(value)}" for name, value in stage.own.items()]
        setup.append(shlex.join(["cd", str(folder / "frontend")]))
    program = sys.argv[0] if Path(sys.argv[0]).stem == output.shell().program else output.shell().program
    setup.append(f"{os.path.abspath(program) if os.sep in program else program} mail check")
    history, explore = ("\n".join(f"  {line}" for line in lines) for lines in (log, setup))
    text = f"The hub's Git log:\n{history}\n\nOne message is still unread. To explore, in a new shell:\n{explore}"
    output.emit({"folder": str(folder), "hub": str(hub), "steps": stage.steps, "log": log}, text)
