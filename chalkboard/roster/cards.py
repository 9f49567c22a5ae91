"""Team cards: `teams/<team>.yaml`. Once a card has a key, only a change signed by that key or by an owner counts."""

from collections.abc import Callable
from pathlib import Path

from chalkboard.base import Refused, TryLater, clock, do, one_line
from chalkboard.format import Fields, documents, layout, secrets
from chalkboard.operations import Operation, Payload
from chalkboard.operations.write import WritePayload
from chalkboard.rules import directory, key_requests, ownership
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.ownership import KeyStanding
from chalkboard.session import Session, keystore, signing, throwaway
from chalkboard.session.keystore import Key

_JUST_SYNCED = 10  # seconds; whoever joins has just looked at the hub
_RACES = 8
_LARGEST = 200 << 10  # the index reads no document over 256 KiB
_OWN_FIELDS = (
    *("team", "joined", "keys", "revoked_keys", "sealed", "delegates", "retired", "contact", "contacts"),
    *("description", "program", "model", "task", "repository", "branch", "aliases", "groups", "labels"),
    "memberships",
)


def _authority(session: Session, team: str, old: Fields, new: Fields) -> Key | None:
    """The key that makes this change count; None if it needs none."""
    mine, owners = session.team, KeyHistory(session.index).government().owners
    if mine == team and team not in ownership.OFFICES and "~" not in session.address:
        # `old` may be a card that is still queued, and the first key vouches for itself.
        keys = ownership.keys(old if ownership.is_claimed(old) else new)
        key = next((key for key in keystore.held(session.environment, team) if key.public in keys), None)
        if key or not (ownership.is_claimed(old) or ownership.is_claimed(new)):
            return key
    elif mine != team and mine not in owners:
        raise Refused(
            f"Only {'' if team in ownership.OFFICES else f'{team} or '}a hub owner can change the card of {team}.",
            f"Ask {one_line(', '.join(owners)) or 'the first team to run init'}.",
            code="not_owner",
        )
    return require_approved(session, mine)


def require_approved(session: Session, team: str) -> Key:
    """This machine's key on the card of `team`, which is mine."""
    history = KeyHistory(session.index)
    if "~" in session.address:
        raise Refused("A delegate cannot change cards or policy.", f"Have {team} do it.", code="not_approved")
    if key := signing.approved_key(session, history, team):
        return key
    if team in ownership.OFFICES or not history.is_claimed(team) or not (waiting := signing.key_for(session)):
        advice = "Act as a hub owner." if team in ownership.OFFICES else ("Run " + do("init", team=team) + ".")
        raise Refused(f"{team} has no key here.", advice, code="no_key")
    session.hub.try_sync()  # delivers the request that the hint is about
    raise Refused(
        f"This machine is not yet approved for {team}, so its change would not count.",
        key_requests.how_to_approve(team, waiting.public),
        code="not_approved",
    )


def _latest(session: Session, team: str) -> tuple[str | None, Fields, bool]:
    """The file to replace, the card to build on, and whether they agree. A change still queued here comes first."""
    index, path = session.index, layout.card_path(team)
    for operation in reversed(session.hub.outbox.queued(WritePayload)):
        if (text := operation.payload.files.get(path)) and not index.has_operation(operation.id):
            fields = documents.load(documents.signed_part(text)[0].decode())
            return session.hub.mirror.blob_id(text.encode()), fields, True
    return index.blob_at(path), directory.card_of(index, team), KeyHistory(index).is_on_hub(team)


def _text(session: Session, team: str, old: Fields, new: Fields) -> str:
    key = _authority(session, team, old, new)
    if key and not ownership.is_claimed(old):
        # Anyone could write the card until now. Other fields could make the signed file pass for something else.
        old, new = {}, {name: value for name, value in new.items() if name in _OWN_FIELDS}
    # The number tells a new card from an old one that someone has put back.
    text = documents.dump(new | {"team": team} | ({"revision": ownership.revision(old) + 1} if key else {}))
    secrets.refuse_fields(text)
    if len(text.encode()) > _LARGEST:
        raise Refused(f"The card of {team} would be over 200 KiB.", "Take something off it.", code="too_large")
    return signing.signed(text, key)


def _write(
    session: Session, team: str, subject: str, change: Callable[[Fields], Fields], inboxes: list[str]
) -> WritePayload:
    path = layout.card_path(team)
    blob, old, intact = _latest(session, team)
    new = change(dict(old) or {"team": team, "joined": clock.stamp()})
    files = {}
    if new != old or (not intact and signing.approved_key(session, KeyHistory(session.index), team)):
        files[path] = _text(session, team, old, new)
    return WritePayload(subject=subject, files=files, expect=dict.fromkeys(files, blob), inboxes=inboxes)


def until_fresh(attempt: Callable[[], TryLater | None]) -> TryLater | None:
    """Run a compare-and-swap again for as long as someone else gets there first."""
    for _ in range(_RACES - 1):
        try:
            return attempt()
        except Refused as refusal:
            if refusal.code != "stale":
                raise
    return attempt()


def update(
    session: Session,
    subject: str,
    change: Callable[[Fields], Fields],
    inboxes: tuple[str, ...] = (),
    max_age: float = 0,
) -> TryLater | None:
    """Replace my team's card by `change(card)`, and open `inboxes`. Gives the reason if that is only queued."""

    def attempt() -> TryLater | None:
        session.hub.try_sync(max_age)
        return session.submit(_write(session, session.team, subject, change, [session.team, *inboxes]))

    return until_fresh(attempt)


def decide(
    session: Session, team: str, subject: str, change: Callable[[Fields], Fields], inboxes: tuple[str, ...] = ()
) -> None:
    """Like `update`, for a change of keys or grants: it is never queued, and an owner may make it for any team."""

    def attempt() -> None:
        session.hub.sync()
        session.decide(_write(session, team, subject, change, list(inboxes)))

    until_fresh(attempt)


def _joining(
    session: Session, description: str | None, ssh_key: Path | None, *, in_fleet: bool
) -> tuple[Callable[[Fields], Fields], list[str]]:
    """The change to my team's card, and the remarks that making it fills in. A fleet warns of its keys once, itself."""
    team, remarks = session.team, list[str]()
    details = {"description": description} if description else {}
    chosen = signing.choose(session, team, keystore.adopt(session.environment, team, ssh_key)) if ssh_key else None

    def change(fields: Fields) -> Fields:
        history, keys = KeyHistory(session.index), ownership.keys(fields)
        approved = next((key for key in keystore.held(session.environment, team) if key.public in keys), None)
        try:
            key = chosen or approved or signing.unapproved_key(session, history, team, replace_revoked=True)
        except Refused as refusal:
            # From a team that has a key, or may have one, unsigned mail would be taken for a forgery.
            must_sign = (
                ownership.is_claimed(fields) or history.government().require_signatures or not session.hub.synced_at
            )
            if refusal.code != keystore.NO_STORE or must_sign:
                raise
            remarks[:] = [
                session.say(f"warning: your mail will be unsigned. {refusal} Then run " + do("init") + " again.")
            ]
            return fields | details
        if history.standing(team, key.public) == KeyStanding.REVOKED:
            raise Refused(f"{key.path} has been revoked for {team}.", "Use another key.", code="key_revoked")
        if approved or not ownership.is_claimed(fields):
            is_only_key = not in_fleet and not ownership.is_claimed(fields) and throwaway.dies_here(key)
            warning = throwaway.only_key_warning(team, is_owner=not history.government().owners)
            remarks[:] = [session.say("warning: " + warning)] * is_only_key
            return fields | details | {"keys": list(dict.fromkeys([*keys, key.public]))}
        signing.request_approval(session, team, key)
        signing.note_told(session, key)
        advice = session.say(signing.how_to_be_approved(team, key))
        remarks[:] = [
            f"{team} already has a key elsewhere. This machine works at once, but its mail shows as not yet approved, "
            f"and it cannot open sealed mail or change the card. {advice}"
        ]
        return fields

    return change, remarks


def join(
    session: Session, description: str | None = None, ssh_key: Path | None = None, *, in_fleet: bool = False
) -> tuple[TryLater | None, list[str]]:
    """Publish my team's card with this machine's key. Gives the reason if that is only queued, and remarks."""
    change, remarks = _joining(session, description, ssh_key, in_fleet=in_fleet)
    return update(session, f"Join: {session.address}", change, (session.address,), _JUST_SYNCED), remarks


def draft_join(session: Session) -> Operation[Payload]:
    """What `join` would submit as of the last sync, so that several identities can share one push."""
    change, remarks = _joining(session, None, None, in_fleet=True)
    payload = _write(session, session.team, f"Join: {session.address}", change, [session.team, session.address])
    session.remark(*remarks)
    return session.operation(payload)
