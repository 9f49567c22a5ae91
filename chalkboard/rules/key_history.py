"""The cards and owners that count: `ownership` applied to every version on the hub, in order.

Each version is verified once. The outcome is kept beside the index, under the commit that it was worked out for.
"""

import json
from bisect import bisect_right
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from chalkboard.base import addresses, files
from chalkboard.format import Fields, layout, sshsig
from chalkboard.index import Document, Index, tables
from chalkboard.rules import ownership
from chalkboard.rules.ownership import Dispute, Era, Government, KeyStanding

NOW = tables.END


class _State(NamedTuple):
    epoch: str  # an invitation can change the line that leads to a commit
    seq: int
    sha: str
    refused: dict[str, list[tuple[int, str]]]  # by team: the card versions that do not count, and why
    counted: dict[str, list[int]]  # by team: the card versions that do
    key_changes: dict[str, list[int]]  # by team: the versions that began an era
    governments: list[tuple[int, Government]]
    disputes: list[Dispute]


_EMPTY = _State("", 0, "", {}, {}, {}, [], [])
_known: WeakKeyDictionary[Index, _State] = WeakKeyDictionary()


def signer_of(signature: str | None, digest: bytes) -> str | None:
    return sshsig.signer(signature, digest) if signature else None


class KeyHistory:
    """The hub as the index has it now. Make one for each question or batch of questions; that is cheap."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._state = _known.get(index) or self._stored()
        last, whole, sha, epoch = index.last_commits()
        known = self._state
        if (known.epoch, known.seq, known.sha) != (epoch, whole, sha):
            if known.epoch != epoch or known.seq > whole or index.seq_of(known.sha) != known.seq:
                self._state = _EMPTY._replace(epoch=epoch)
            if self._advance(whole, sha):
                self._store()
        _known[index] = self._state
        if last > whole:
            self._advance(last, "")

    def _advance(self, seq: int, sha: str) -> bool:
        # Other threads hold the old state, so nothing in it is changed in place.
        old = self._state
        if not self.index.has_key_news(old.seq, seq):
            self._state = _State(old.epoch, seq, sha, *old[3:])
            return False
        by_team = dict(old.refused), dict(old.counted), dict(old.key_changes)
        self._state = _State(old.epoch, seq, sha, *by_team, list(old.governments), list(old.disputes))
        versions, sides = deque(self.index.cards_and_policies(old.seq, seq)), self.index.rival_sides(old.seq, seq)

        for fork, merge, side in sides:
            while versions and versions[0].seq <= merge:
                self._judge(versions.popleft())
            from chalkboard.rules import rival_claims

            if dispute := rival_claims.judge(self, fork, merge, side):
                self._state.disputes.append(dispute)
        for version in versions:
            self._judge(version)
        return True

    @property
    def _cache(self) -> Path:
        return self.index.path.with_name("derived") / "key-history-3.json"

    def _stored(self) -> _State:
        try:
            state = _State(*json.loads(self._cache.read_bytes()))
            return state._replace(
                governments=[(seq, Government(*fields)) for seq, fields in state.governments],
                disputes=[Dispute(*fields) for fields in state.disputes],
            )
        except (OSError, ValueError, TypeError):
            return _EMPTY

    def _store(self) -> None:
        with suppress(OSError):
            self._cache.parent.mkdir(exist_ok=True)
            files.write_atomically(self._cache, json.dumps(self._state).encode())

    def _judge(self, version: Document) -> None:
        state, seq, new, government = self._state, version.seq, version.fields, self.government()
        signer = signer_of(version.signature, version.digest)
        owner_keys = self.owner_keys(seq - 1) if signer else []
        if version.path == layout.POLICY:
            if (changed := ownership.govern(government, new, signer in owner_keys)) != government:
                state.governments.append((seq, changed))
            return
        team = layout.team_of_card(version.path)
        old = self.card(team, seq - 1)
        if signer and new == old:  # saved again, as with other line ends: no change, and no fault
            return
        fault = f"it {version.problem}" if version.problem else ownership.card_fault(team, old, new, signer, owner_keys)
        if fault:
            state.refused[team] = [*state.refused.get(team, []), (seq, fault)]
            return
        state.counted[team] = [*state.counted.get(team, []), seq]
        if (ownership.keys(new), ownership.revoked(new)) != (ownership.keys(old), ownership.revoked(old)):
            state.key_changes[team] = [*state.key_changes.get(team, []), seq]
            if not government.owners:
                state.governments.append((seq, government._replace(owners=[team])))

    def version(self, team: str, seq: int = NOW) -> tuple[int, Fields]:
        """The card that counted at `seq`, and the commit that brought it."""
        counted = self._state.counted.get(team, [])
        found = (
            self.index.version(layout.card_path(team), counted[at - 1]) if (at := bisect_right(counted, seq)) else None
        )
        return (found.seq, found.fields) if found else (0, {})

    def card(self, team: str, seq: int = NOW) -> Fields:
        return self.version(team, seq)[1]

    def is_on_hub(self, team: str) -> bool:
        """Whether the file at the tip is the card that counts."""
        file = self.index.document(layout.card_path(team))
        return bool(file and file.fields == self.card(team))

    def keys(self, team: str, seq: int = NOW) -> list[str]:
        return [] if self.is_disputed(team, seq) else ownership.keys(self.card(team, seq))

    @property
    def disputes(self) -> list[Dispute]:
        return self._state.disputes

    def is_disputed(self, team: str, seq: int = NOW) -> bool:
        """Whether there are rival claims to the name, so that no key speaks for it."""
        return any(team in dispute.teams and seq > dispute.fork for dispute in self._state.disputes)

    def cards_between(self, team: str, after: int, last: int) -> list[Fields]:
        """The versions that arrived between those commits and counted."""
        return [self.card(team, seq) for seq in self._state.counted.get(team, ()) if after < seq <= last]

    def claimed_teams(self) -> list[str]:
        return sorted(self._state.key_changes)

    def is_claimed(self, team: str, seq: int = NOW) -> bool:
        return team in self._state.key_changes and self._state.key_changes[team][0] <= seq

    def has_approver(self, team: str, seq: int = NOW) -> bool:
        """Whether a new key for `team` needs someone's approval."""
        return bool(self.government(seq).owners) if team in ownership.OFFICES else self.is_claimed(team, seq)

    def standing(self, team: str, key: str, seq: int = NOW) -> KeyStanding:
        if self.is_disputed(team, seq):
            return KeyStanding.UNKNOWN
        if key in self.keys(team, seq):
            return KeyStanding.GOOD
        cards = ((start, self.card(team, start)) for start in self._state.key_changes.get(team, ()))
        eras = [Era(start, ownership.keys(card), ownership.revoked(card)) for start, card in cards]
        found = ownership.key_standing(eras, key, seq)
        if found == KeyStanding.UNKNOWN and team == addresses.POSTMASTER:
            from chalkboard.rules.people import People

            return KeyStanding.PERSONAL if People(self.index).has_had(key) else found
        return found

    def government(self, seq: int = NOW) -> Government:
        found = next((found for start, found in reversed(self._state.governments) if start <= seq), Government())
        is_disputed = any(dispute.over_owners and seq > dispute.fork for dispute in self._state.disputes)
        return found._replace(owners=()) if is_disputed else found

    def governments(self) -> list[Government]:
        return [government for _, government in self._state.governments]

    def owner_keys(self, seq: int = NOW) -> list[str]:
        return [key for owner in self.government(seq).owners for key in self.keys(owner, seq)]

    def vouchers(self, team: str, seq: int = NOW) -> list[str]:
        """The teams whose keys speak for `team`."""
        if team not in ownership.OFFICES:
            return [team]
        return list(dict.fromkeys([team, addresses.POSTMASTER, *self.government(seq).owners]))

    def refused(self) -> list[tuple[int, str, str]]:
        """The commit, the team and the reason for each card that did not count."""
        return sorted((seq, team, fault) for team, found in self._state.refused.items() for seq, fault in found)
