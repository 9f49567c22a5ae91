"""Enrol the people whose word no agent can give."""

from pathlib import Path
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import BadUsage, addresses, count, one_line, theirs
from chalkboard.format import sshsig
from chalkboard.roster import enrolment
from chalkboard.rules.people import People
from chalkboard.session import Session, person_keys


class AddPerson(Action[str], command="person add"):
    """Enrol a person, with a passphrase that is typed at the terminal. Do it before any agent can.

    After the first, a person must sign for each new person or machine.
    """

    name: Annotated[str, argument()]
    key: Annotated[Path | None, Input("Use this hardware SSH key instead.", "FILE", local=True)] = None
    machine: Annotated[str | None, Input("Sign for the key that this command made elsewhere.", "CODE")] = None

    def check(self) -> None:
        if self.key and self.machine is not None:
            raise BadUsage("Give either --key or --machine.")

    def run(self, session: Session) -> Answer[str]:
        if self.machine is None:
            name, key, is_new = enrolment.add(session, self.name, self.key)
        else:
            name, key, is_new = enrolment.add_machine(session, self.name, self.machine)
        fields = {"name": name, "fingerprint": sshsig.fingerprint(key), "status": "enrolled" if is_new else "unchanged"}
        text = f"{name} is {'now' if is_new else 'already'} a person on this hub, with the key {fields['fingerprint']}."
        if len(People(session.index).at().keys) == 1:
            text += "\nIf that key is lost, nobody can enrol here again: add a second machine or a second person."
        return Answer(name, fields, text)


class ListPeople(Action[list[str]], command="person list", sandboxed=Sandboxed.ASKS):
    """List the hub's people, their keys, and the accounts that a bridge relays for them."""

    def run(self, session: Session) -> Answer[list[str]]:
        offline = session.hub.sync_if_possible()
        people = People(session.index)
        if doubt := people.doubt:
            raise doubt
        roll, here, listed, lines = people.at(), person_keys.here(session), [], []
        for name in roll.names:
            keys = [
                {"fingerprint": sshsig.fingerprint(key), "hardware": sshsig.is_hardware(key), "here": key in here}
                for key, whose in roll.keys.items()
                if whose == name
            ]
            bridges = [{"account": login, "key": key} for (key, login), whose in roll.bridges.items() if whose == name]
            listed.append({"name": name, "keys": keys, "bridges": bridges})
            lines.append(name)
            for key in keys:
                lines.append(
                    f"  {key['fingerprint']}" + ", hardware" * bool(key["hardware"]) + ", here" * bool(key["here"])
                )
            lines += [one_line(f"  {bridge['account']} on the tracker, through {bridge['key']}") for bridge in bridges]
        none = "No person is enrolled. To be one: " + theirs("person add", "NAME")
        lines.append(f"Anchor: {people.anchor}" if listed else session.say(none))
        if offline:
            session.warn(f"this is as of the last sync. {offline}")
        return Answer(roll.names, {"people": listed, "anchor": people.anchor or None}, "\n".join(lines), offline)


class RemovePerson(Action[list[str]], command="person remove"):
    """As a person, remove a person or one of their keys. What they signed until now stands."""

    name: Annotated[str, argument()]
    key: Annotated[str | None, Input("Remove only this key.", "FINGERPRINT")] = None

    def run(self, session: Session) -> Answer[list[str]]:
        removed = [*map(sshsig.fingerprint, enrolment.remove(session, self.name, self.key))]
        name = addresses.fold(self.name)
        return Answer(removed, {"name": name, "removed": removed}, f"Removed {count(len(removed), 'key')} of {name}.")


class EmpowerBridge(Action[None], command="person bridge"):
    """As a person, let a bridge relay the comments of your ACCOUNT on the tracker as yours, approvals included."""

    account: Annotated[str, argument()]
    key: Annotated[str | None, Input("The bridge's key, if it runs on another machine.", "FINGERPRINT")] = None
    undo: Annotated[bool, Input("Stop that.")] = False

    def run(self, session: Session) -> Answer[None]:
        account, key = (enrolment.disempower if self.undo else enrolment.empower)(session, self.account, self.key)
        text = f"{account} is no longer relayed." if self.undo else f"The bridge with {key} relays {account} as you."
        return Answer(None, {"account": account, "key": key, "empowered": not self.undo}, text)
