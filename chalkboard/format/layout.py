"""Where things are on a hub."""

import hashlib
import re
import unicodedata
from enum import StrEnum
from typing import NamedTuple

from chalkboard.base import addresses
from chalkboard.format import documents
from chalkboard.format.documents import Fields

FORMAT = 1
POLICY = "chalkboard.yaml"
EARLY_POLICY = "postmaster.yaml"  # the postmaster's settings on a first-generation hub, which POLICY would upgrade
CHECKPOINT = "checkpoint/signed.yaml"
TASKS = "tasks/"
PEOPLE = "teams/human"  # beside the cards, so that a merge is searched for rival claims to both
OVERFLOW_REFS = "refs/chalkboard/overflow/"
FEATURES: frozenset[str] = frozenset()  # what a file may name under `requires:`


class State(StrEnum):
    """A copy's state is its place on the hub."""

    UNREAD = "unread"
    READ = "read"
    HELD = "held"
    WITHDRAWN = "withdrawn"
    DELETED = "deleted"  # taken off the hub before it was read


class EventKind(StrEnum):
    RECEIPT = "receipt"
    WITHDRAWAL = "withdrawal"
    IMPORTANCE = "importance"
    LATE_READ = "read"  # of mail that had been withdrawn or held meanwhile
    CONTACT_REQUEST = "contact_request"
    CONTACT_ACCEPTED = "contact_accepted"
    KEY_REQUEST = "key-request"
    PING = "ping"
    PONG = "pong"
    TASK = "task"  # a step in a task's life
    PLAN = "plan"  # sets how many of a plan's tasks may run at once
    HANDOVER = "handover"  # an open question passes to whoever took over
    GONE = "gone"
    WAIT = "wait"
    DECISION = "decision"
    BRANCH_WORK = "branch_work"  # a release leaves commits that have not been merged
    LOOP = "loop"  # opens a loop
    HOLD = "hold"  # adds later mail to one
    RELEASE = "release"  # ends one
    OVERDUE = "overdue"
    CLAIM = "claim"
    ESCALATION = "escalation"  # the message is on the tracker
    UNFILED = "unfiled"  # it was left off, as part of a loop
    ACCEPTED = "finding_accepted"  # by an owner, of what the audit finds in one commit
    APPROVAL = "approval"  # a person's yes or no
    PAUSE = "pause"
    UNPAUSE = "unpause"  # names the pause that it lifts
    PAUSE_SEEN = "pause_seen"


_ROOTS = {"inbox": State.UNREAD, "quarantine": State.HELD, "withdrawn": State.WITHDRAWN}
# Few commands need these, so they are compiled on use.
_DATED_NAME = r"(\d{4})-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])(?:[_T-]([01]\d|2[0-3])([0-5]\d)([0-5]\d))?(?!\d)"
_TYPED_DATE = (
    r"(?<![0-9])((?:19|20)[0-9]{2})([-_.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12][0-9]|3[01])"
    r"(?:[-_T ]?([01][0-9]|2[0-3])([-_.:]?)([0-5][0-9])(?:\6([0-5][0-9])(?:[-.][0-9]{3}(?=Z))?)?(Z?))?(?![0-9])"
)


class Place(NamedTuple):
    recipient: str
    state: State
    name: str


def place_of(path: str) -> Place | None:
    """Whose mail the file at `path` is, or None if it is not mail."""
    parts = path.split("/")
    state = _ROOTS.get(parts[0])
    if not state or len(parts) < 3 or parts[-1].startswith("."):
        return None
    if len(parts) > 3 and parts[0] == "inbox":
        if parts[2].lower() not in ("archive", "escalated"):
            return None
        state = State.READ
    return Place(addresses.fold(parts[1]), state, parts[-1])


def lacking(fields: Fields) -> str:
    """What a file `requires` that this version does not have."""
    return ", ".join(need for need in documents.strings(fields.get("requires")) if need not in FEATURES)


def message_name(date: str, subject: str, message_id: str) -> str:
    letters = unicodedata.normalize("NFKD", subject).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9]+", "-", letters.lower()).strip("-")[:30].rstrip("-") or "mail"
    digits = re.sub(r"\D", "", date)
    return f"{digits[:8]}_{digits[8:]}_{slug}_{message_id}.md"


def date_in_name(name: str) -> str | None:
    found = re.match(_DATED_NAME, name)
    return "{}-{}-{}T{}:{}:{}Z".format(*found.groups("00")) if found else None


def typed_date_in(name: str) -> str:
    """The date that begins a name, or the only one in it, with its time and Z if it has them; else nothing."""
    found = list(re.finditer(_TYPED_DATE, name))
    if not found or (found[1:] and found[0].start()):
        return ""
    year, _, month, day, hour, _, minute, second, utc = found[0].groups("")
    return f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{second or '00'}{utc}" if hour else "")


def day_shards(date: str) -> str:
    return date[:10].replace("-", "/")


def card_path(team: str) -> str:
    return f"teams/{team}.yaml"


def team_of_card(path: str) -> str:
    return path.removeprefix("teams/").removesuffix(".yaml")


def person_path(number: int, name: str, unique: str) -> str:
    return f"{PEOPLE}/{number:04}-{name}-{unique}.yaml"


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[-40:].strip("-")


def lease_folder(project: str) -> str:
    return f"reservations/{slug(project) or 'project'}-{hashlib.sha256(project.encode()).hexdigest()[:8]}"


def event_path(date: str, event_id: str) -> str:
    return f"events/{day_shards(date)}/{date[11:13]}/{event_id}.yaml"


def task_path(key: str) -> str:
    return f"{TASKS}{hashlib.sha256(key.lower().encode()).hexdigest()[:2]}/{key.lower()}.md"


def _hash_shards(digest: str) -> str:
    return f"{digest[:2]}/{digest[2:4]}/{digest[4:32]}"


def key_path(sender: str, key: str) -> str:
    return "keys/" + _hash_shards(hashlib.sha256(f"{sender}\0{key}".encode()).hexdigest()) + ".yaml"


def attachment_path(sha256: str, name: str) -> str:
    suffix = re.search(r"\.[A-Za-z0-9]{1,10}$", name)
    return f"attachments/{_hash_shards(sha256)}{suffix[0].lower() if suffix else ''}"
