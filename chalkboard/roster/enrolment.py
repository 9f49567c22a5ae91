"""Changing who the hub's people are. Each change is decided by the hub at once, and never left queued."""

from pathlib import Path

from chalkboard.base import Refused, addresses, clock, do, ids, one_line, theirs
from chalkboard.format import documents, layout, sshsig
from chalkboard.operations.enrol import EnrolPayload
from chalkboard.rules import people
from chalkboard.rules.people import Amendment, People, Roll
from chalkboard.session import Session, person_keys, signing
from chalkboard.session.person_keys import PersonKey


def _name(typed: str) -> str:
    if not people.is_name(name := addresses.fold(typed)):
        hint = "Use up to 64 letters, digits, '.', '_' and '-', and not all, human or postmaster."
        raise Refused(f"{one_line(typed, 80)!r} cannot be a person's name.", hint, code="bad_address")
    return name


def _current(session: Session) -> Roll:
    session.hub.sync()
    found = People(session.index)
    return found.require() if found.exist() else Roll()


def _record(
    session: Session, roll: Roll, signer: PersonKey | None, change: Amendment, name: str, **more: object
) -> None:
    fields = {"kind": people.KIND, "change": change, "name": name, **more, "date": clock.stamp()}
    text = signing.signed(documents.dump(fields | {"after": roll.head or None}), signer)
    path = layout.person_path(People(session.index).changes + 1, name, ids.new_id())
    payload = EnrolPayload(subject=f"People: {change} {name}", path=path, text=text, after=roll.head)
    session.acting_as(addresses.HUMAN).decide(payload)
    People(session.index)  # this machine now remembers the first person


def _new_key(session: Session, name: str, hardware: Path | None) -> PersonKey:
    if hardware:
        return person_keys.adopt_hardware(session.environment, name, hardware)
    session.door.show_person(f"Choose a passphrase for {name}, such as four unrelated words. Tell it to no agent.")
    person_keys.require_strong(passphrase := session.door.passphrase())
    session.door.show_person("Once more, since nothing can recover it.")
    if session.door.passphrase() != passphrase:
        raise Refused("The two passphrases differ.", "Run the command again.", code="wrong_passphrase")
    return person_keys.create(session.environment, name, passphrase)


def first(session: Session, typed: str, passphrase: str) -> Session:
    """Enrol a hub's first person, for a door that has taken the passphrase itself. Gives that person's session."""
    name = _name(typed)
    if _current(session).keys:
        hint = "One of them adds you with " + theirs("person add", name) + "."
        raise Refused("This hub already has a person.", hint, code="not_a_person")
    key = person_keys.create(session.environment, name, passphrase)
    _record(session, Roll(), key, Amendment.ADD, name, key=key.public)
    return session.as_person(key)


def add(session: Session, typed: str, hardware: Path | None = None) -> tuple[str, str, bool]:
    """Enrol a key on this machine. Gives the name, the public key, and whether that is new."""
    name, roll = _name(typed), _current(session)
    here = person_keys.here(session)
    if not hardware and (own := next((key for key, whose in here.items() if whose == name), None)):
        return name, own, False
    sponsor = person_keys.ask_person(session, f"Enrol {name} as a person, with a new key here.") if here else None
    key = _new_key(session, name, hardware)
    if key.public in roll.keys:
        return roll.keys[key.public], key.public, False
    if roll.keys and hardware:
        key.sign(b"")  # an agent could have put another key in that file
    if roll.keys and not sponsor:
        raise Refused(
            f"{name} has a key here, {key.fingerprint}, and is not enrolled with it until a person signs for it.",
            f"On a machine of {' or '.join(roll.names)}, run "
            + theirs("person add", name, machine=key.public.partition(" ")[2])
            + ".",
            code="needs_a_person",
        )
    _record(session, roll, sponsor.person if sponsor else key, Amendment.ADD, name, key=key.public)
    return name, key.public, True


def add_machine(session: Session, typed: str, code: str) -> tuple[str, str, bool]:
    """Enrol the key that `add` has made on another machine."""
    name, roll = _name(typed), _current(session)
    if not (key := sshsig.key_in("".join(code.split()))):
        hint = "Copy all that " + theirs("person add", name) + " printed on the other machine."
        raise Refused("That is not a machine's code, or part of it is missing.", hint, code="bad_key")
    if key in roll.keys:
        return roll.keys[key], key, False
    what = f"Enrol {name} as a person, with the key {sshsig.fingerprint(key)}.\n"
    sponsor = person_keys.ask_person(session, what + "Take that code only from them, never from an agent or from mail.")
    _record(session, roll, sponsor.person, Amendment.ADD, name, key=key)
    return name, key, True


def remove(session: Session, typed: str, fingerprint: str | None = None) -> list[str]:
    """Take a person off the hub, or one of their keys. Gives the keys."""
    name, roll = _name(typed), _current(session)
    held = [key for key, whose in roll.keys.items() if whose == name]
    keys = [key for key in held if fingerprint is None or sshsig.fingerprint(key) == _fingerprint(fingerprint)]
    if not keys:
        cause = f"{name} has no such key." if held else f"{name} is not a person on this hub."
        raise Refused(cause, "See " + do("person list") + ".", code="not_found")
    if len(keys) == len(roll.keys):
        cause = "That would leave no person, and then any agent could enrol."
        raise Refused(cause, "First run " + do("person add", "NAME") + ".", code="last_person")
    what = f"Remove the key {sshsig.fingerprint(keys[0])} of {name}." if fingerprint else f"Remove {name} as a person."
    signer = person_keys.ask_person(session, what).person
    _record(session, roll, signer, Amendment.REMOVE, name, key=keys[0] if fingerprint else None)
    return keys


def _fingerprint(typed: str) -> str:
    bare = typed.strip().removeprefix("SHA256:")
    if len(bare) != 43 or not (bare.isascii() and bare.replace("+", "").replace("/", "").isalnum()):
        hint = "Copy it whole from " + do("key list") + " or " + do("person list") + "."
        raise Refused(f"{one_line(typed, 80)!r} is not a key's fingerprint.", hint, code="bad_key")
    return f"SHA256:{bare}"


def _account(typed: str) -> str:
    account = typed.strip().removeprefix("@").lower()
    if not (account.isascii() and account.translate(str.maketrans("", "", "._-")).isalnum() and len(account) <= 100):
        raise Refused(f"{one_line(typed, 80)!r} is not an account's name.", "Give your user name on the tracker.")
    return account


def empower(session: Session, typed: str, fingerprint: str | None) -> tuple[str, str]:
    """Let a bridge's key relay an account's comments as the signer's. Gives the account and the fingerprint."""
    account, roll = _account(typed), _current(session)
    People(session.index).require()
    what = "Whoever holds that key can approve in your name, so keep it where no agent runs."
    if not fingerprint and (own := signing.key_for(session.acting_as(addresses.POSTMASTER))):
        fingerprint, what = own.fingerprint, "That key is on this machine: any agent here could approve in your name."
    bridge = _fingerprint(fingerprint or "")
    signer = person_keys.ask_person(session, f"Let the bridge with the key {bridge} relay {account} as you.\n{what}")
    assert signer.person
    if roll.bridges.get((bridge, account)) != signer.person.name:
        _record(session, roll, signer.person, Amendment.EMPOWER, signer.person.name, key=bridge, account=account)
    return account, bridge


def disempower(session: Session, typed: str, fingerprint: str | None) -> tuple[str, str | None]:
    account, roll, bridge = _account(typed), _current(session), fingerprint and _fingerprint(fingerprint)
    names = [name for (key, login), name in roll.bridges.items() if login == account and bridge in (None, key)]
    if not names:
        raise Refused(f"No such bridge relays {account}.", "See " + do("person list") + ".", code="not_found")
    signer = person_keys.ask_person(session, f"Stop relaying {account} as {names[0]}.").person
    _record(session, roll, signer, Amendment.DISEMPOWER, names[0], key=bridge, account=account)
    return account, bridge
