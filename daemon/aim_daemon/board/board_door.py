"""Hints in the terms of the board: its pages and its fields."""

from chalkboard.base.hints import Shell, Step, Tip
from chalkboard.session import Door

_PAGES = {
    "log": "History",
    "mail check": "Mail",
    "mail list": "Mail",
    "mail outbox": "Outbox",
    "mail reply": "Reply",
    "mail send": "Write",
    "mail status": "Mail",
    "mail thread": "Mail",
    "mail withdraw": "Withdraw",
    "postmaster held": "Held",
    "postmaster release": "Held",
    "reservations": "Teams",
    "status": "Overview",
    "task list": "Tasks",
    "who": "Teams",
}
_FIELDS = {"attach": "Attach", "reason": "Reason", "to": "To"}


class BoardDoor(Door):
    def word(self, part: Step | Tip, shell: Shell) -> str:
        if isinstance(part, Tip) and part.argument in _FIELDS:
            return part.words.replace("{} WHY", "{}").replace("{}", f"“{_FIELDS[part.argument]}”")
        if isinstance(part, Step) and part.mine:
            if part.action == "mail reply" and "to" in part.options:
                return "fill in “To”."
            if part.action in _PAGES and part.options.keys() <= {"all", "sent", "awaiting"}:
                return f"“{_PAGES[part.action]}”"
        return shell.word_without_flags(part)
