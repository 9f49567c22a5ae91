"""Reading UNREAD_MAIL.md back, for a sandbox that has no daemon to ask and cannot open the index."""

import re
import time
from typing import NamedTuple

from chalkboard.base import clock, hints
from chalkboard.base.errors import TryLater
from chalkboard.mail import unread_file
from chalkboard.session import Session

WHY = "The state folder is read-only here and no daemon is running, so this is what UNREAD_MAIL.md holds."

_MESSAGE = re.compile(
    r"^## (?P<id>\S+) from (?P<sender>.*) \((?P<flags>[^()\n]*)\)\n"
    r"To (?P<to>.*?) \| (?:.* \| )?(?P<date>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)(?P<facts>.*)\n"
    r"(?:.+\n)*\n> Subject: (?P<subject>.*)\n(?P<body>(?:>.*\n)*)(?P<cut>\nOnly the start)?",
    re.MULTILINE,
)


class Snapshot(NamedTuple):
    team: str
    hub: str
    text: str

    def as_json(self) -> dict[str, object]:
        """Bodies are as they were quoted: control characters are spelled out, and blank lines at the end are gone."""
        unread = self.text.partition("\n# Already read")[0] + "\n"
        messages = [_message(found) for found in _MESSAGE.finditer(unread)]
        synced = re.search(r"^As of the sync at (\S+)\.$", unread, re.MULTILINE)
        more = re.search(r"^([\d,]+) more unread", unread, re.MULTILINE)
        return {
            "team": self.team,
            "hub": self.hub,
            "sync_age_seconds": round(max(0, time.time() - clock.seconds(synced[1])), 1) if synced else None,
            "offline": WHY,
            "messages": messages,
            "remaining": int(more[1].replace(",", "")) if more else 0,
        }


def _message(found: re.Match[str]) -> dict[str, object]:
    flags = found["flags"].lower().split(", ")
    parent, thread = (re.search(rf"\| {word} (\S+)", found["facts"]) for word in ("answers", "thread"))
    mail: dict[str, object] = {
        "id": found["id"],
        "from": None if found["sender"] == "an unknown sender" else found["sender"].strip('"'),
        "to": re.sub(r" and \d+ more$", "", found["to"]).split(", "),
        "subject": found["subject"],
        "date": found["date"],
        "body": "\n".join(line[2:] for line in found["body"].split("\n")[1:-1]),
        "state": "unread",
        "importance": next((word for word in ("low", "high", "urgent") if word in flags), "normal"),
        "thread": thread[1].strip('"') if thread else parent[1] if parent else found["id"],
        "trust": next((word for word in ("forged", "verified") if word in flags), "unsigned"),
    }
    return mail | ({"in_reply_to": parent[1]} if parent else {}) | ({"truncated": True} if found["cut"] else {})


def held(session: Session) -> Snapshot:
    address, hub = session.chosen_address, session.hub.location.name
    path = unread_file.path_for(session.workspace, address)
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    heading = re.match(r"<!-- Chalkboard writes .*\n# Mail for (\S+) on (.*)\n", text)
    if not heading:
        raise TryLater(
            "Could not look for mail: the state folder is read-only here, no daemon is running, "
            f"and none has written {path.name}.",
            f"Outside the sandbox, run `{hints.command('mail daemon start')}`.",
            code="no_daemon",
        )
    return Snapshot(heading[1], heading[2] or hub, text.partition("\n")[2].rstrip("\n"))
