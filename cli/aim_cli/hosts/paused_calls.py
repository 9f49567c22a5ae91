"""The few tool calls that a paused agent keeps: those that write to a person, read mail or wait for the end.

What they may then do is for the library to say, so `mail send` passes here whoever it is for.
"""

import re
import shlex
import sys

from aim_cli.hosts import commandline
from aim_cli.hosts.quick import HostEvent
from chalkboard.session import Session

_COMMANDS = "ask|pause|resume|status|wait|mail (?:ack|check|list|read|reply|search|send|thread)"
_MCP_TOOL = re.compile(
    r"(?:mcp_+)?(?:plugin_chalkboard_)?chalkboard[_-]+(?:ack|inbox|read|reply|search|send|status|wait)"
)
_SHELL_TOOLS = ("bash", "shell", "powershell", "run_shell_command", "run_command")
# One command of plain and quoted words: nothing that a shell would expand, redirect or run beside it.
_PLAIN = re.compile(r"""(?:[\w@+=:,./ -]|(?<=\w)[#~]|'[^']*'|"[^"$`\\]*")*+""")
_SPECIAL_ON_WINDOWS = re.compile(r"[&|<>^%\n‘-„]")  # cmd knows no single quotes, and PowerShell knows curly ones
_LONGEST_COMMAND = 100_000


def _is_ours(line: object, session: Session) -> bool:
    if not isinstance(line, str) or len(line) > _LONGEST_COMMAND:
        return False
    line = line.strip().removesuffix(" 2>&1")
    if not _PLAIN.fullmatch(line) or (sys.platform == "win32" and _SPECIAL_ON_WINDOWS.search(line)):
        return False
    program, *rest = shlex.split(line) or [""]
    words, given = [], iter(rest)
    for word in given:
        name, has_value, value = word.partition("=")
        if name not in ("--as", "--hub"):
            words.append(word)
        elif (value if has_value else next(given, "")) not in (session.address, *session.workspace.shell[1:]):
            return False
    is_aim = program in ("aim", "aim-chalkboard") or [program] == commandline.this_program()
    return is_aim and bool(re.match(rf"(?:--json )?(?:{_COMMANDS})(?: |$)", " ".join(words)))


def is_allowed(event: HostEvent, session: Session) -> bool:
    name, given = str(event.fields.get("tool_name")).lower(), event.fields.get("tool_input")
    if name in _SHELL_TOOLS and isinstance(given, dict):
        return _is_ours(given.get("CommandLine" if name == "run_command" else "command"), session)
    return bool(_MCP_TOOL.fullmatch(name))
