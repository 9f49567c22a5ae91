"""Entries that have the system start the daemon at login, and again if it dies."""

import plistlib
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from chalkboard.base import Refused


class ServiceEntry(NamedTuple):
    manager: str
    file: str  # where to save it
    text: str
    enable: str  # the command to run then


def usual_manager() -> str:
    return {"darwin": "launchd", "win32": "task-scheduler"}.get(sys.platform, "systemd")


def entry(
    manager: str, name: str, command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> ServiceEntry:
    if re.search(r"[\x00-\x1f\ud800-\udfff]", "".join([*command, str(folder), *environment.values()])):
        raise Refused(
            "A service entry cannot hold a line break or control character.",
            "Put a long --notify or --start command in a script, and give the script's path.",
        )
    name = "chalkboard-" + re.sub(r"[^\w.-]", "-", name)
    write = {"systemd": _systemd, "launchd": _launchd, "task-scheduler": _task}[manager]
    return ServiceEntry(manager, *write(name, command, str(folder), environment))


def _systemd_word(word: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def _systemd(name: str, command: Sequence[str], folder: str, environment: Mapping[str, str]) -> tuple[str, str, str]:
    lines = [
        "[Unit]",
        f"Description=Chalkboard mail daemon ({name})",
        "",
        "[Service]",
        f"WorkingDirectory={folder.replace('%', '%%')}",
        *(f"Environment={_systemd_word(f'{key}={value}')}" for key, value in environment.items()),
        "ExecStart=" + " ".join(_systemd_word(word).replace("$", "$$") for word in command),
        "Restart=on-failure",
        "RestartSec=30",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return f"~/.config/systemd/user/{name}.service", "\n".join(lines), f"systemctl --user enable --now {name}.service"


def _launchd(name: str, command: Sequence[str], folder: str, environment: Mapping[str, str]) -> tuple[str, str, str]:
    job = {
        "Label": name,
        "ProgramArguments": list(command),
        "WorkingDirectory": folder,
        "EnvironmentVariables": dict(environment),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
    }
    file = f"~/Library/LaunchAgents/{name}.plist"
    return file, plistlib.dumps(job).decode().rstrip(), f"launchctl bootstrap gui/$(id -u) {file}"


def _task(name: str, command: Sequence[str], folder: str, environment: Mapping[str, str]) -> tuple[str, str, str]:
    """A task has no environment of its own: it gets the user's."""
    import getpass

    windowless = re.sub(r"(?i)python\.exe$", "pythonw.exe", command[0])
    text = f"""<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{escape(getpass.getuser())}</UserId></LogonTrigger></Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions>
    <Exec>
      <Command>{escape(windowless)}</Command>
      <Arguments>{escape(subprocess.list2cmdline(command[1:]))}</Arguments>
      <WorkingDirectory>{escape(folder)}</WorkingDirectory>
    </Exec>
  </Actions>
</Task>"""
    text = text.encode("ascii", "xmlcharrefreplace").decode()  # survives whatever encoding the shell saves it in
    return f"{name}.xml", text, f"schtasks /Create /TN {name} /XML {name}.xml"
