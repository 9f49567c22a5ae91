"""What `doctor` says about keys."""

import os
from collections.abc import Iterator
from importlib.util import find_spec

from chalkboard.base import do, missing_extra
from chalkboard.diagnostics.doctor import Finding, Health, fault
from chalkboard.format import EventKind, documents, sshsig
from chalkboard.rules import key_requests, ownership, rival_claims
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.people import People
from chalkboard.session import Session, key_backup, keystore, signing, throwaway

_WAITING_LISTED = 5


def _own_key(session: Session, history: KeyHistory) -> Iterator[Finding]:
    team, join = session.team, ("Run " + do("init", team=session.team) + ".")
    is_delegate = "~" in session.address
    key = signing.delegate_key(session, history) if is_delegate else signing.approved_key(session, history, team)
    if key:
        key.sign(b"")
        yield Finding("key", Health.OK, f"{key.fingerprint} at {key.path}")
        is_private_file = key.path.suffix != ".pub" and key.path != keystore.IN_VARIABLE
        if os.name == "posix" and is_private_file and key.path.stat().st_mode & 0o077:
            yield Finding("key", Health.WARNING, f"other users can read {key.path}", f'Run `chmod 600 "{key.path}"`.')
    elif not history.is_claimed(team):
        status = Health.FAULT if history.government().require_signatures else Health.WARNING
        yield Finding("key", status, f"{team} has no key, so its mail is unsigned", join)
    elif waiting := [
        key for key in keystore.held(session.environment, team) if key_requests.find(history, team, key.fingerprint)
    ]:
        cure = signing.how_to_be_approved(team, waiting[0])
        yield Finding("key", Health.WARNING, "this machine is not yet approved", cure)
    else:
        yield Finding("key", Health.WARNING, f"this machine has no key that is on the card of {team}", join)


def findings(session: Session) -> Iterator[Finding]:
    if session.index.tip and (doubt := People(session.index).doubt):
        yield fault("people", doubt)
    if not session.workspace.address or not session.index.tip or session.team in ownership.OFFICES:
        return
    history, team = KeyHistory(session.index), session.team
    if history.disputes:
        yield Finding("key", Health.FAULT, rival_claims.describe(history.disputes), rival_claims.CURE)
        return
    yield from _own_key(session, history)
    if documents.flag(history.card(team).get("sealed")) and not find_spec("pyrage"):
        yield fault("key", missing_extra("Your sealed mail", "seal"))
    if not (own := signing.approved_key(session, history, team)):
        return
    if not history.is_on_hub(team):
        cure = "Run " + do("init") + " to write it back, and " + do("doctor", audit=True) + " to see more."
        yield Finding(
            "key", Health.WARNING, "someone has changed your card on the hub; the change does not count", cure
        )
    is_owner = team in history.government().owners
    if is_owner and len(set(history.owner_keys())) == 1 and not key_backup.place_of(own):
        detail = "the hub's owners have one key; if it is lost, nobody can change the owners or replace a lost key"
        cure = "Back it up with " + do("key backup", "FILE") + ", approve a second machine, or name a second owner "
        cure += "with " + do("hub policy", "owners", f"{team},TEAM") + "."
        yield Finding("key", Health.WARNING, detail, cure)
    for asker, key in [pair for pair in key_requests.waiting(history) if is_owner or pair[0] == team][
        -_WAITING_LISTED:
    ]:
        if key_requests.from_throwaway(session.index, asker, key):
            # Once the team has issued a key, only a later request is news.
            asked = session.index.events.about(sshsig.fingerprint(key), EventKind.KEY_REQUEST, asker)[0].seq
            if set(history.keys(asker)) <= set(history.keys(asker, asked)):
                detail = f"throwaway machines send unsigned mail as {asker}"
                yield Finding("key", Health.WARNING, detail, throwaway.advice(asker, sshsig.fingerprint(key)))
            continue
        cure = key_requests.how_to_approve(asker, key) + " If not, put `revoke` in place of `approve`."
        yield Finding("key", Health.WARNING, f"a machine asks to sign as {asker}", cure)
