"""Leases as the hub has them: one file for each pattern that someone holds. Nothing here uses the network."""

import re
import shlex
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chalkboard.base import Hint, addresses, clock, do, first_few, ids, limits, one_line
from chalkboard.format import documents, globs, layout
from chalkboard.index import Document, Index, pause_rows
from chalkboard.rules import pauses, verdicts
from chalkboard.rules.verdicts import Trust

# How far the clocks of two machines may disagree. A short lease gets a tenth of its length instead.
SKEW_SECONDS = 60

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


class Lease(NamedTuple):
    id: str  # new with each grant, and kept by a renewal
    project: str
    pattern: str
    holder: str
    shared: bool
    reason: str
    date: str  # of the grant or the last renewal
    expires: str
    file: bool  # the pattern names a file, not a folder
    ignore_case: bool
    command: bool  # held for the life of a command
    path: str  # on the hub
    trust: Trust | None = None  # filled in by `judged`
    task: str = ""  # the key of the task that it came with, and ends with
    branch: str = ""  # that the holder was on
    worktree: str = ""  # a digest of the holder's machine and folder
    alias: bool = False  # it holds the same files under another name, and has the id of the lease that it goes with
    frozen: float = 0  # the seconds that it has left for as long as its holder is paused
    kept_until: float = 0  # when it ends, if a pause has put that off

    @property
    def remaining(self) -> float:
        return self.frozen or (self.kept_until or clock.seconds(self.expires)) - time.time()

    @property
    def length(self) -> float:
        return clock.seconds(self.expires) - clock.seconds(self.date)

    @property
    def grace(self) -> float:
        return min(SKEW_SECONDS, max(0, self.length / 10))

    @property
    def is_dead(self) -> bool:
        """Expired even by the clock of a holder who is behind us."""
        return self.remaining + self.grace <= 0

    def text(self) -> str:
        stored = self._replace(path="", trust=None, frozen=0, kept_until=0)
        return documents.dump({key: value or None for key, value in stored._asdict().items()})

    def as_json(self) -> dict[str, object]:
        shown = ("id", "project", "pattern", "holder", "shared", "reason", "date", "expires")
        found = {key: getattr(self, key) for key in (*shown, "task", "trust") if key in shown or getattr(self, key)}
        return found | {"expires": self.end}

    @property
    def end(self) -> str:
        """The earliest that it can expire."""
        return clock.stamp(time.time() + self.remaining) if self.frozen or self.kept_until else self.expires

    @property
    def term(self) -> str:
        until = "until after its holder's pause" if self.frozen else f"until {self.end}"
        return f"for task {self.task}" if self.task else until

    @property
    def folder(self) -> str:
        """Its project's, on the hub."""
        return "/".join(self.path.split("/")[:2])

    def describe(self) -> str:
        """One line. The holder's own words come last, behind `>`."""
        left = f"{clock.span(self.remaining)} left" if self.remaining > 0 else "expired"
        how = "shared" if self.shared else "held"
        holder = f"{self.holder} (FORGED)" if self.trust == Trust.FORGED else self.holder
        line = f"{spell(self.pattern)} {how} by {holder} {self.term}" + ("" if self.task else f" ({left})")
        return f"{line} > {one_line(self.reason, 200)}" if self.reason else line

    def ask(self, wanted: str) -> Hint:
        return do("mail send", self.holder, f"Please release {one_line(wanted, 200)}")


def spell(path: str) -> str:
    """A path or pattern as it can be pasted into a shell."""
    return shlex.quote(one_line(path))


def _moment(value: str) -> str | None:
    try:
        if _STAMP.fullmatch(value) and clock.seconds(value):
            return value
    except ValueError:
        return None

    return clock.parse_date(value)


def from_fields(path: str, fields: documents.Fields) -> Lease | None:
    """None if the file is not a usable lease."""

    def text(key: str) -> str:
        return value if isinstance(value := fields.get(key), str) else ""

    holder, pattern = addresses.fold(text("holder")), text("pattern").replace("\\", "/").removeprefix("./")
    expires = _moment(text("expires"))
    if not (expires and addresses.is_address(holder) and 0 < len(pattern) <= limits.PATTERN_BYTES):
        return None
    return Lease(
        id=ids.as_id(fields.get("id")) or ids.derived_id(path),
        project=text("project") or path.split("/")[1],
        pattern=pattern,
        holder=holder,
        shared=documents.flag(fields.get("shared")),
        reason=text("reason"),
        date=_moment(text("date") or expires) or expires,
        expires=expires,
        file=documents.flag(fields.get("file")),
        ignore_case=documents.flag(fields.get("ignore_case")),
        command=documents.flag(fields.get("command")),
        task=ids.as_id(fields.get("task")) or "",
        branch=text("branch"),
        worktree=text("worktree"),
        alias=documents.flag(fields.get("alias")),
        path=path,
    )


def read(document: Document | None) -> Lease | None:
    return from_fields(document.path, document.fields) if document else None


def _documents(index: Index, project: str | None) -> list[Document]:
    return index.documents(layout.lease_folder(project) if project else "reservations")


def _kept(lease: Lease, found: Sequence[pauses.Pause]) -> Lease:
    ends, granted, counted = clock.seconds(lease.expires), clock.seconds(lease.date), 0.0
    for pause in sorted((one for one in found if pauses.covers(one, lease.holder)), key=lambda one: one.date):
        start = max(clock.seconds(pause.date), granted, counted)
        if ends + lease.grace <= start or (pause.lifted and clock.seconds(pause.lifted) < start):
            continue
        left = max(ends - start, pauses.RESPITE_SECONDS)
        if not pause.lifted:
            return lease._replace(frozen=left)
        counted = clock.seconds(pause.lifted)
        lease = lease._replace(kept_until=(ends := counted + left))
    return lease


def kept_through_pauses(index: Index, listed: list[Lease]) -> list[Lease]:
    """A lease's clock stands still while its holder is paused, and then has a respite at least."""
    found = pause_rows.lasting_beyond(index, min(lease.date for lease in listed)) if listed else []
    return [_kept(lease, found) for lease in listed] if found else listed


def recorded(index: Index, project: str | None = None) -> list[Lease]:
    """Every lease of one project, or of all, expired or not, and aliases too."""
    found = kept_through_pauses(index, list(filter(None, map(read, _documents(index, project)))))
    return sorted(found, key=lambda lease: (lease.project, lease.pattern, lease.holder))


def in_projects(index: Index, projects: Iterable[str]) -> list[Lease]:
    return [lease for project in dict.fromkeys(projects) for lease in recorded(index, project)]


def distinct(listed: Sequence[Lease]) -> list[Lease]:
    """Each lease under one name, to be shown: the one that was typed, if that is among them."""
    named = {lease.id: lease for lease in reversed(listed)} | {lease.id: lease for lease in listed if not lease.alias}
    return [lease for lease in listed if not lease.alias or named[lease.id] == lease]


def with_aliases(index: Index, chosen: Sequence[Lease]) -> list[Lease]:
    """`chosen` under all their names, in every project. They are renewed and released together."""
    grants = {(lease.id, lease.holder) for lease in chosen}
    found = {lease.path: lease for lease in recorded(index) if (lease.id, lease.holder) in grants}
    return list(({lease.path: lease for lease in chosen} | found).values())


def live(index: Index, project: str | None = None, holder: str | None = None) -> list[Lease]:
    return distinct([one for one in recorded(index, project) if one.remaining > 0 and holder in (None, one.holder)])


def held_by(index: Index, holder: str, project: str | None = None) -> list[Lease]:
    """Expired or not."""
    return [lease for lease in recorded(index, project) if lease.holder == holder]


def judged(index: Index, lease: Lease) -> Lease:
    """`lease` with its `trust`, to be shown. A forged one still excludes: machines must agree on who holds a file."""
    document = index.document(lease.path)
    return lease._replace(trust=verdicts.of_document(index, document, lease.holder).trust) if document else lease


def unreadable(index: Index, project: str | None = None) -> list[str]:
    """Files among the leases that reserve nothing, because they cannot be understood."""
    return [document.path for document in _documents(index, project) if not read(document)]


def covering(leases: Sequence[Lease], paths: Iterable[str], ignore_case: bool = False) -> dict[str, list[Lease]]:
    """The leases over each of `paths` that has any. Case is ignored if it is here, or was where the lease was taken."""
    paths = list(paths)
    found: dict[str, list[Lease]] = {}
    for fold in (False, True):
        if group := [lease for lease in leases if (ignore_case or lease.ignore_case) == fold]:
            for path, numbers in globs.match_all([lease.pattern for lease in group], paths, fold).items():
                found.setdefault(path, []).extend(group[number] for number in numbers)
    return found


def story(verb: str, who: str, listed: Sequence[Lease]) -> str:
    """The subject of the commit that does `verb` to `listed`."""
    return f"{verb}: {who}: {first_few([lease.pattern for lease in distinct(listed)], 3)}"
