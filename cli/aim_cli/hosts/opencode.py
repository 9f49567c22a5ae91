"""OpenCode has no file of hooks. A plugin of ours runs them, and registers the MCP server."""

import json
import re
from pathlib import Path

from aim_cli.hosts import commandline
from aim_cli.hosts.catalog import HOSTS
from aim_cli.hosts.commandline import Call
from aim_cli.hosts.settings_files import SettingsFiles

_FILE = HOSTS["opencode"].hooks_file
_CONSTANTS = {"hook": "HOOK", "mcp": "SERVER"}
_OURS = "// Written by `aim setup opencode`"


def _line(command: str) -> re.Pattern[str]:
    return re.compile(rf"^(const {_CONSTANTS[command]} = )(.*?);?$", re.MULTILINE)


def installed(draft: SettingsFiles, command: str) -> Call | None:
    """The plugin's call of `hook` or `mcp`."""
    text = draft.read(_FILE).replace("\r\n", "\n")
    with draft.parsing(_FILE):
        words = json.loads(found[2]) if text.startswith(_OURS) and (found := _line(command).search(text)) else None
    return commandline.recognise([str(word) for word in words], command) if isinstance(words, list) and words else None


def write(draft: SettingsFiles, hook: Call | None, server: Call | None) -> None:
    """Without `hook`, remove the plugin."""
    if (text := draft.read(_FILE)).strip() and not text.startswith(_OURS):
        with draft.parsing(_FILE):
            if hook:
                raise ValueError("it is not the plugin that Chalkboard writes")
        return
    text = Path(__file__).with_name("opencode_plugin.js").read_text("utf-8")
    for command, call in (("hook", hook), ("mcp", server)):
        start, end = next(_line(command).finditer(text)).span(2)
        text = text[:start] + json.dumps(call and call.words) + text[end:]
    draft.write(_FILE, text if hook else "")
