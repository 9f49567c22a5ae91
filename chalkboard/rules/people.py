"""Who the hub's people are.

Each change is a record that names the one before it and is signed by someone who was then a person; the first is signed
by the key that it enrols. Every version that the line ever held is read, so deleting or reverting one undoes nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, addresses, do, files, theirs
from chalkboard.format import Fields, layout, sshsig
from chalkboard.index import Document, Index
from chalkboard.rules import rival_claims
from chalkboard.rules.key_history import NOW, signer_of

KIND = "person"
NO_PERSON = "no_person"


class Amendment(StrEnum):
    ADD = "add"  # a person, or one more key of theirs
    REMOVE = "remove"  # a person, or one key
    EMPOWER = "empower"  # a bridge's key, to relay one account
    DISEMPOWER = "disempower"


class Roll(NamedTuple):
    """The people after one record."""

    keys: Mapping[str, str] = {}  # from public key to name
    bridges: Mapping[tuple[str, str], str] = {}  # from a bridge's fingerprint and an account, to name
    head: str = ""  # the id of that record
    seq: int = 0

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.keys.values()))


def is_name(name: str) -> bool:
    return addresses.is_address(name) and name == addresses.team_of(name) and name not in addresses.RESERVED


def amended(roll: Roll, record: Fields) -> Roll | None:
    """None if the record makes no sense, changes nothing, or would leave the hub to whoever enrols next."""
    change, name, key, account = (str(record.get(field) or "") for field in ("change", "name", "key", "account"))
    keys, bridges = dict(roll.keys), dict(roll.bridges)
    if change == Amendment.ADD and is_name(name) and sshsig.public_key(key, or_hardware=True) == key:
        keys.setdefault(key, name)
    elif change == Amendment.REMOVE:
        keys = {held: whose for held, whose in keys.items() if whose != name or key not in ("", held)}
    elif change == Amendment.EMPOWER and key and account:
        bridges[key, account] = name
    elif change == Amendment.DISEMPOWER:
        bridges = {pair: whose for pair, whose in bridges.items() if pair[1] != account or key not in ("", pair[0])}
    new = roll._replace(keys=keys, bridges={pair: whose for pair, whose in bridges.items() if whose in keys.values()})
    return new if keys and new != roll else None


def _id(record: Document) -> str:
    return record.digest[:16].hex()


def _after(roll: Roll, record: Document) -> Roll | None:
    fields = record.fields
    if fields.get("kind") != KIND or fields.get("after", "") != roll.head or not (new := amended(roll, fields)):
        return None
    is_entitled = signer_of(record.signature, record.digest) in (roll.keys or new.keys)
    return new._replace(head=_id(record), seq=record.seq) if is_entitled else None


def _chain(roll: Roll, records: Sequence[Document]) -> Iterator[Roll]:
    """A merge can bring several records at once, in any order."""
    while new := next(filter(None, (_after(roll, record) for record in records)), None):
        yield (roll := new)


def anchor_file(folder: Path) -> Path:
    return folder / "first-person"


class People:
    """The hub as the index has it now. Make one for each question; that is cheap."""

    def __init__(self, index: Index) -> None:
        self.index, self._rolls = index, [Roll()]
        self._records = sorted(index.documents(layout.PEOPLE, ever=True), key=lambda record: record.seq)
        for _, together in groupby(self._records, lambda record: record.seq):
            self._rolls += _chain(self._rolls[-1], list(together))
        self.anchor = self._rolls[1].head if self._rolls[1:] else ""  # which every later record leads back to
        self._fork = min((side[0] for side in index.rival_sides(0, NOW) if self._rivals(*side)), default=NOW)
        self._is_replaced = self._fork == NOW and self._remembered() != self.anchor

    def _on_line(self, seq: int) -> Roll:
        return next(roll for roll in reversed(self._rolls) if roll.seq <= seq)

    def _rivals(self, fork: int, merge: int, side: Sequence[Document]) -> bool:
        """Whether a side that may have been the hub's line has a record that would count there, and not here."""
        records = [record for record in side if record.path.startswith(f"{layout.PEOPLE}/")]
        reached = [self._on_line(fork)]
        for roll in reached:
            for new in filter(None, (_after(roll, record) for record in records)):
                # A removal at the merge comes too late: the followed side may have used the key meanwhile.
                removes = any(key not in new.keys for key in roll.keys) or len(new.bridges) < len(roll.bridges)
                if not any(own.head == new.head and own.seq <= merge - removes for own in self._rolls):
                    return True
                reached += [new] * (new not in reached)
        return False

    def _remembered(self) -> str:
        """The first record that this machine saw on the hub, which outlasts a rewrite of history."""
        path = anchor_file(self.index.path.parent)
        with suppress(FileNotFoundError):
            return path.read_bytes().decode(errors="replace")
        if self.anchor and self._rolls[1].seq <= self.index.last_commits()[1]:
            with suppress(OSError):
                files.write_atomically(path, self.anchor.encode(), durable=True)
        return self.anchor

    def at(self, seq: int | None = None) -> Roll:
        """Nobody, where that is in doubt."""
        return Roll() if self._is_replaced or (seq or NOW) > self._fork else self._on_line(seq or NOW)

    def exist(self, seq: int | None = None) -> bool:
        """Whether the hub had a person by then, even if it is in doubt who."""
        return self._is_replaced or (seq or NOW) > self._fork or bool(self._on_line(seq or NOW).keys)

    @property
    def doubt(self) -> Refused | None:
        if self._is_replaced:
            cause = "The hub's history was rewritten without its first person, so this machine trusts nobody as one."
            return Refused(cause, "Tell whoever runs the hub, who can restore its history.", code="people_replaced")
        if self._fork != NOW:
            cause = "This hub's history holds rival claims to who its people are, so this machine trusts neither side."
            return Refused(cause, rival_claims.CURE, code="rival_claims")
        return None

    def require(self) -> Roll:
        """The people now. Raises Refused if there are none."""
        if doubt := self.doubt:
            raise doubt
        if not self.exist():
            hint = "A person runs " + theirs("person add", "NAME") + " at a terminal. Until then, write with "
            raise Refused(
                "No person is enrolled on this hub.", hint + do("mail send", "human", "SUBJECT") + ".", code=NO_PERSON
            )
        return self.at()

    @property
    def changes(self) -> int:
        return len(self._rolls) - 1

    def has_had(self, key: str) -> bool:
        return any(key in roll.keys for roll in self._rolls)

    def ignored(self) -> list[Document]:
        """The records that never counted."""
        counted = {roll.head for roll in self._rolls}
        return [record for record in self._records if _id(record) not in counted]

    def behind(self, key: str, seq: int | None, account: str | None = None) -> str | None:
        """The person for whom `key` spoke then: as their own, or as a bridge that relayed `account`."""
        roll, login = self.at(seq), account or ""
        return roll.keys.get(key) or roll.bridges.get((sshsig.fingerprint(key), login))
