"""Look after the hub itself."""

import re
from copy import deepcopy
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.base import BadUsage, Refused, addresses, do, first_few, limits, one_line, theirs
from chalkboard.format import Fields, documents, layout, secrets
from chalkboard.index import Index
from chalkboard.operations.upgrade import UpgradePayload
from chalkboard.operations.write import WritePayload
from chalkboard.roster import cards
from chalkboard.rules import hub_policy, postmaster_policy
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, signing


class SetPolicy(Action[None], command="hub policy"):
    """Show the hub's policy, or set one KEY of it, such as bridge.assignees.

    Only a hub owner can set `owners` and `require_signatures`. Setting a key writes chalkboard.yaml anew, without its
    comments.
    """

    key: Annotated[str | None, argument()] = None
    value: Annotated[str | None, argument()] = None
    unset: Annotated[bool, Input("Take KEY out, so that its default applies.")] = False

    def check(self) -> None:
        if self.unset and (self.key is None or self.value is not None):
            raise BadUsage("--unset takes a KEY and no VALUE.")

    def run(self, session: Session) -> Answer[None]:
        if self.key is not None and (self.unset or self.value is not None):
            change(session, self.key, self.value)
        else:
            session.hub.sync()
        found = under(session.index, self.key)
        lines = [one_line(f"{name}: {', '.join(documents.strings(item))}") for name, item in found.items()]
        return Answer(None, {"policy": found}, "\n".join(lines) or f"{self.key} is not set, so its default applies.")


class UpgradeHub(Action[None], command="hub upgrade"):
    """Move a first-generation hub to format 1, in one commit.

    Do this once its shell clients are retired; `doctor` names the teams that still use them. Read mail is then filed by
    day, which can stop their rebase.
    """

    def run(self, session: Session) -> Answer[None]:
        session.hub.sync()
        index, name, behind = session.index, session.hub.location.name, []
        if upgraded := not index.blob_at(layout.POLICY):
            blob = index.blob_at("README.md")
            (readme,) = session.hub.read_blobs([blob]) if blob else [None]
            payload = UpgradePayload(old_readme=blob if re.search(_OLD_LESSONS, readme or b"") else None)
            session.acting_as(session.workspace.address or addresses.HUMAN).decide(payload)
            behind = hub_policy.on_old_clients(index)
        if behind:
            session.warn(
                f"still on old clients, as far as the hub shows: {first_few(behind, 30)}. They may miss mail, and "
                "theirs is shown as forged once their team has a key. Have each install Chalkboard and run "
                + theirs("init")
                + "."
            )
        text = f"{name} {'now has' if upgraded else 'already has'} format {layout.FORMAT}."
        return Answer(None, {"hub": name, "format": layout.FORMAT, "upgraded": upgraded, "old_clients": behind}, text)


_OLD_LESSONS = rb"(?i)mail\.(?:sh|py|ps1)|mail (?:send|check)|inbox/|\*\*(?:from|subject):"
_FOR_OWNERS = ("owners", "require_signatures")
# The sections that check their own values are `moderator` and `bridge`. For the rest: a pattern, and it in words.
_SETTINGS = {
    "push_budget": (r"\d{1,4}(\.\d{1,3})?", "a number of pushes a minute"),
    "keep_read": (r"\d{1,9}", "a number of read messages"),
    "receipts.when_owed": ("warn|refuse", "warn or refuse"),
    "pacing.max_unanswered": (r"\d{1,6}", "a whole number"),
    "pacing.one_reply": ("true|false", "true or false"),
}
_SELF_CHECKING = postmaster_policy.SECTIONS
_OWN_FIELDS = {"format", "requires", *_FOR_OWNERS, *_SELF_CHECKING, *(key.partition(".")[0] for key in _SETTINGS)}


def in_force(index: Index) -> Fields:
    """The policy, with the owners and the rule on signatures that count in place of what the file claims."""
    government = KeyHistory(index).government()
    fields = {key: value for key, value in hub_policy.current(index).items() if key != "revision"}
    return fields | {
        "owners": list(government.owners),
        "require_signatures": str(government.require_signatures).lower(),
    }


def flattened(fields: Fields, prefix: str = "") -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in fields.items():
        found |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return found


def _words(key: str) -> list[str]:
    spelled = key.strip().lower().replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}(?:\.[a-z][a-z0-9_]{0,63})?", spelled):
        raise Refused(f"{one_line(key, 40)!r} is not a key of the policy.", "Write it like bridge.assignees.")
    return spelled.split(".")


def under(index: Index, key: str | None) -> dict[str, object]:
    """The settings at or below `key`."""
    wanted = ".".join(_words(key)) + "." if key else ""
    return {name: value for name, value in flattened(in_force(index)).items() if f"{name}.".startswith(wanted)}


def _value(typed: str) -> object:
    if not typed.lstrip().startswith(("[", "{")):
        return typed.strip()
    try:
        return documents.load_yaml(typed)
    except documents.Unreadable as error:
        raise Refused(f"The value {error}.", "Write a list like [a, b].") from None


def _owners(history: KeyHistory, value: object) -> list[str]:
    if not (owners := addresses.parse_all(documents.strings(value))):
        raise Refused("A hub needs an owner.", "Name one or more teams, like backend,ops.")
    for owner in owners:
        if not history.keys(owner):
            raise Refused(f"{owner} has no key, so it cannot be an owner.", "See " + do("key list") + ".")
    return owners


def _switch(value: object) -> str:
    if documents.flag(value) or value is None or documents.is_off(value):
        return str(documents.flag(value)).lower()
    raise Refused(f"{one_line(str(value), 40)!r} is neither true nor false.", "Give one of the two.")


def _with_setting(policy: Fields, words: list[str], value: object) -> Fields:
    changed = place = deepcopy(policy)
    if len(words) > 1:
        place = changed[words[0]] = changed[words[0]] if isinstance(changed.get(words[0]), dict) else {}
    place[words[-1]] = value
    if value is None:
        del place[words[-1]]
    return {key: item for key, item in changed.items() if item != {}}


def _require_setting(words: list[str], value: object) -> None:
    key = ".".join(words)
    if words[0] in _SELF_CHECKING:
        if slips := postmaster_policy.slips_in(_with_setting({}, words, value)):
            raise Refused(re.sub(r"; [^;]* is ignored\.$", ".", slips[0]), "Nothing was changed.")
    elif key in _SETTINGS:
        if value is not None and not re.fullmatch(_SETTINGS[key][0], str(value)):
            raise Refused(f"{key} must be {_SETTINGS[key][1]}.", "Nothing was changed.")
    elif key not in _FOR_OWNERS and (value is not None or key in ("format", "requires")):
        known = [*_FOR_OWNERS, *_SETTINGS, *(f"{section}.*" for section in _SELF_CHECKING)]
        raise Refused(f"{key} cannot be set.", f"These can: {', '.join(known)}.")


def _versions(session: Session, words: list[str], value: object) -> list[str]:
    """What to write, in order. Fields that we do not know are never signed: an unsigned version puts them back."""
    index, history = session.index, KeyHistory(session.index)
    government, old = history.government(), in_force(index)
    old = hub_policy.current(index) if hub_policy.is_first_generation(index) else old
    key = None
    if words[0] in _FOR_OWNERS:
        if session.team not in government.owners:
            owners = ", ".join(map(one_line, government.owners)) or "the first team to run init"
            raise Refused(f"Only a hub owner can set {words[0]}.", f"Ask {owners}.", code="not_owner")
        key = cards.require_approved(session, session.team)
        value = _owners(history, value) if words[0] == "owners" else _switch(value)
    new = _with_setting(old, words, value)
    on_hub = hub_policy.file_in_force(index)
    if on_hub and on_hub.problem:
        raise Refused(f"{on_hub.path} {on_hub.problem}.", "Correct it on the hub first, so that nothing in it is lost.")
    if new == old and not key:
        return []
    text = documents.dump(new)
    if len(text.encode()) > limits.HEADER_BYTES:
        raise Refused("The policy would be over the limit of 64 KiB.", "Give a shorter value.", code="too_large")
    if not key:
        return [text]
    own = {name: item for name, item in new.items() if name in _OWN_FIELDS}
    signed = signing.signed(documents.dump(own | {"revision": government.revision + 1}), key)
    return [signed] if own == new else [signed, text]


def change(session: Session, key: str, typed: str | None) -> None:
    """Set `key`, or with None take it out. The file is written anew, so comments in it are lost."""
    words, value = _words(key), None if typed is None else _value(typed)
    secrets.refuse(typed or "", "the value", overridable=False)
    _require_setting(words, value)

    def attempt() -> None:
        session.hub.sync()
        is_old = hub_policy.is_first_generation(session.index)
        path = layout.EARLY_POLICY if is_old and words[0] in postmaster_policy.SECTIONS else layout.POLICY
        if not (blob := session.index.blob_at(path)) and path == layout.POLICY:
            first = do("hub upgrade") if is_old else do("init")
            raise Refused("This hub has no policy yet.", "Run " + first + " first.")
        for text in _versions(session, words, value):
            subject = f"Policy: {session.address} {'unsets' if typed is None else 'sets'} {'.'.join(words)}"
            expect = {layout.POLICY: None} | {path: blob}  # an upgrade meanwhile would move the settings
            session.decide(WritePayload(subject=subject, files={path: text}, expect=expect))
            blob = session.hub.mirror.blob_id(text.encode())

    cards.until_fresh(attempt)
