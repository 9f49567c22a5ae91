"""Hints in the terms of the tools."""

import json

from chalkboard.base.hints import Shell, Step, Tip
from chalkboard.session import Door

_TASK_ACTIONS = ("claim", "done", "drop", "cancel", "show", "list", "takeover")
# For each action that a tool does: the tool, and the arguments that the action's words fill.
_TOOLS = {
    "mail ack": ("ack", ["ids"]),
    "mail check": ("read", []),
    "mail list": ("inbox", []),
    "mail read": ("read", ["id"]),
    "mail reply": ("reply", ["id"]),
    "mail send": ("send", ["to", "subject"]),
    "mail thread": ("read", ["id"]),
    "mail withdraw": ("withdraw", ["id"]),
    "release": ("release", ["patterns"]),
    "reservations": ("who", []),
    "reserve": ("reserve", ["patterns"]),
    "resume": ("start", []),
    "who": ("who", []),
    "decide": ("decide", ["text"]),
    "status": ("status", []),
    "wait": ("wait", []),
    **{f"task {action}": ("task", ["key"]) for action in _TASK_ACTIONS},
}
_IMPLIED: dict[str, dict[str, object]] = {"mail thread": {"thread": True}, "reservations": {"holds": "."}}
_IMPLIED |= {f"task {action}": {"action": action} for action in _TASK_ACTIONS}
_ARGUMENTS = {
    "all": "include_read",
    "for": "reply_to",
    "note": "text",
    "replaces": "replaces",
    **{name: name for name in ("to", "supersedes", "offset", "cursor", "reason")},
}


class ToolDoor(Door):
    has_folder = False

    def word(self, part: Step | Tip, shell: Shell) -> str:
        if isinstance(part, Tip) and part.argument in _ARGUMENTS:
            return part.words.replace("{}", f"`{_ARGUMENTS[part.argument]}`")
        if isinstance(part, Tip) or not (
            part.mine and part.action in _TOOLS and part.options.keys() <= _ARGUMENTS.keys()
        ):
            return shell.word_without_flags(part)
        tool, names = _TOOLS[part.action]
        given = dict[str, object](
            zip(names, [part.words] if names in (["ids"], ["patterns"]) else part.words, strict=False)
        )
        given |= _IMPLIED.get(part.action, {}) | {_ARGUMENTS[name]: value for name, value in part.options.items()}
        return f"`{tool}({', '.join(f'{name}={json.dumps(value)}' for name, value in given.items())})`"
