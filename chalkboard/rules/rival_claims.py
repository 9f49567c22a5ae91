"""What is in dispute after a merge at which this machine cannot tell which side was the hub.

The side that was not followed is judged from where it left the line. Whatever it could have made true, and the line
never did, is in dispute. Its order is its pusher's choice, so every version that could count does.
"""

from collections.abc import Sequence
from typing import Protocol

from chalkboard.base import Hint, addresses, do, first_few, theirs
from chalkboard.format import Fields, documents, layout, sshsig
from chalkboard.index import Document
from chalkboard.rules import ownership
from chalkboard.rules.ownership import Dispute, Government

CURE = "Have a hub owner run " + theirs("hub invite") + ", then run " + do("init", invitation="TEXT") + " here."


class JudgedLine(Protocol):
    def card(self, team: str, seq: int) -> Fields: ...
    def government(self, seq: int) -> Government: ...
    def owner_keys(self, seq: int) -> list[str]: ...
    def cards_between(self, team: str, after: int, last: int) -> list[Fields]: ...
    def governments(self) -> list[Government]: ...


def _authority(card: Fields) -> tuple[object, ...]:
    """What decides who speaks for a team and who can read its mail."""
    return ownership.keys(card), ownership.revoked(card), ownership.grants(card), documents.flag(card.get("sealed"))


def judge(line: JudgedLine, fork: int, merge: int, side: Sequence[Document]) -> Dispute | None:
    """`line` has been judged up to and with the merge."""
    government, owner_keys = line.government(fork), set(line.owner_keys(fork))
    owners, cards = set(government.owners), dict[str, list[Fields]]()
    teams, over_owners = set[str](), False
    for version in side:
        new = version.fields
        if not (signer := version.signature and sshsig.signer(version.signature, version.digest)):
            continue
        if version.path == layout.POLICY:
            changed = ownership.govern(government, new, signer in owner_keys)
            if changed.revision > government.revision:
                over_owners |= changed not in line.governments()
                owners.update(changed.owners)
                for owner in changed.owners:
                    held = cards.get(owner) or [line.card(owner, fork)]
                    owner_keys.update(key for card in held for key in ownership.keys(card))
            continue
        team = layout.team_of_card(version.path)
        valid = cards.setdefault(team, [line.card(team, fork)])
        if _authority(new) in map(_authority, valid):
            continue
        if any(ownership.card_fault(team, old, new, signer, owner_keys) is None for old in valid):
            valid.append(new)
            owner_keys.update(ownership.keys(new) if team in owners else ())
            over_owners |= not government.owners  # the first key makes the owner
            # A revocation at the merge comes too late: the followed side may have used the key meanwhile.
            latest = merge if ownership.revoked(new) == ownership.revoked(valid[0]) else merge - 1
            if _authority(new) not in map(_authority, line.cards_between(team, fork, latest)):
                teams.add(team)
    return Dispute(fork, merge, sorted(teams), over_owners) if teams or over_owners else None


def describe(disputes: Sequence[Dispute]) -> str:
    teams = sorted({team for dispute in disputes for team in dispute.teams if addresses.is_address(team)})
    claims = ["its ownership"] * any(dispute.over_owners for dispute in disputes) + teams
    return f"This hub's history holds rival claims to {first_few(claims, 5)}, so this machine trusts neither side."


def note(team: str) -> Hint:
    return f"This hub's history holds rival claims to {team}, so no signature proves who wrote this. " + CURE
