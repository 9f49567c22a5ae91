"""The session that the command line and the current folder choose, and performing an action in it."""

import os
import select
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from aim_cli import caller, output
from chalkboard import process, sandbox
from chalkboard.actions import Action, Answer, Sandboxed
from chalkboard.base import ChalkboardError, Ending, Environment, addresses
from chalkboard.session import Door, Session
from chalkboard.session.workspace import discover

_DOORBELL = {"doorbell": "AIM_DOORBELL", "doorbell_credentials": "AIM_DOORBELL_CREDENTIALS"}


class Terminal(Door):
    _quarter = -1

    def remark(self, text: str) -> None:
        output.remark(text)

    def progress(self, work: str, done: int, total: int) -> None:
        """One line that is written over on a terminal, and in a pipe a line for each quarter."""
        line = f"{work}: {100 * done // total}%"
        if sys.stderr.isatty():
            print(f"\r{line if done < total else ' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
        elif self._quarter != (quarter := 4 * done // total):
            self._quarter = quarter
            output.remark(line)

    def has_person(self) -> bool:
        from aim_cli import controlling_terminal
        from chalkboard.session import processes

        if not controlling_terminal.is_attended():
            return False
        if named := output.chosen.get("address"):
            return addresses.fold(named) == addresses.HUMAN
        return not ((starter := processes.starter()) and starter.host)  # some hosts give their agent a terminal

    def show_person(self, text: str) -> None:
        from aim_cli import controlling_terminal

        controlling_terminal.show(text)

    def passphrase(self) -> str:
        from aim_cli import controlling_terminal

        return controlling_terminal.passphrase()


class _OwnCommand(Terminal):
    """For what the caller asked, as against what is done on the way, such as sending the drop folder's files."""

    def note(self, name: str, value: str) -> None:
        caller.current.note(name, value)

    def recall(self, name: str) -> str | None:
        return caller.current.notes.get(name)


def environment(folder: Path | str = ".") -> Environment:
    # As variables, so that the processes we start ring the same doorbell.
    given = {variable: output.chosen[name] for name, variable in _DOORBELL.items() if name in output.chosen}
    return process.environment(folder, os.environ | given, output.chosen.get("program", "aim"))


def session(folder: Path | str = ".", host_session: str | None = None, *, only_looks: bool = False) -> Session:
    workspace = discover(environment(folder), output.chosen.get("hub"), output.chosen.get("address"), host_session)
    output.chosen["shell"] = workspace.shell
    if not only_looks and workspace.checkout and workspace.checkout.may_have_lost_guard():
        from chalkboard.reservations import guard_repair

        guard_repair.restore(workspace.checkout)
    return Session(workspace, _OwnCommand())


def is_sandboxed(session: Session) -> bool:
    workspace = session.workspace
    return bool(workspace.location and workspace.address and sandbox.state_is_read_only(session.hub))


def prepared(session: Session) -> Session:
    """`session`, after sending what sandboxes have left in its drop folder."""
    if is_sandboxed(session):
        session.warn("the state folder is read-only here, and this command cannot go through the daemon.")
    else:
        _empty_drop_folder(session, patient=False)
    return session


def _empty_drop_folder(session: Session, *, patient: bool) -> None:
    workspace = session.workspace
    if workspace.location and workspace.address and sandbox.is_in_use(workspace):
        from aim_cli import relay

        try:
            relay.empty_drop_folder(session.through(Terminal()), patient=patient)
        except (ChalkboardError, OSError) as error:
            session.warn(f"the drop folder was not emptied. {error}")


def open_session() -> Session:
    """For a command that is more than one action."""
    return prepared(session())


def performer(asker: Session, action: Action[Any]) -> Callable[[Action[Any]], Answer[Any]]:
    """What performs `action`, and the mark that follows it: this process or, in a sandbox, the daemon."""
    action.check()
    if action.sandboxed == Sandboxed.FAILS:
        prepared(asker)
    elif action.sandboxed != Sandboxed.RUNS:
        if is_sandboxed(asker):
            from aim_cli import relay

            return partial(relay.hand_over, asker)
        _empty_drop_folder(asker, patient=action.command == "mail flush")
    if asker.workspace.address == addresses.HUMAN:
        from aim_cli import controlling_terminal

        asker.may_ask_person = controlling_terminal.is_attended()
    return lambda each: each.perform(asker)


def typed_action(action: type[Action[Any]], given: dict[str, Any]) -> Action[Any]:
    """From what a command line gave. `body_file` may stand for `body`."""
    if "body" in action.inputs():
        from aim_cli import posting

        body_file, escapes = given.pop("body_file", None), given.get("escapes", False)
        given["body"] = posting.typed_body(given.get("body"), body_file, escapes=escapes)
    return action(**given | ({"whole": output.wants_json()} if "whole" in action.fields else {}))


def perform(action: Action[Any]) -> int:
    return finish(performer(session(), action), action)


_TABLES = ("mail list", "who")


def finish(perform: Callable[[Action[Any]], Answer[Any]], action: Action[Any]) -> int:
    """Perform `action`, show its answer, and only then have the mail in it marked read. Gives the exit status."""
    if shown := caller.current.notes.get("shown"):
        from chalkboard.actions.mail.check import MarkRead

        status, mark = shown
        return _after_showing(perform, mark and MarkRead.from_json(mark), status)
    done = perform(action)
    if (done.has_mail or action.command in _TABLES) and sys.stdout.isatty() and not output.wants_json():
        from aim_cli import styling

        styling.show(done)
    else:
        output.emit(done.json, done.text)
    status = done.failure.ending if done.failure else Ending.DONE
    if not (done.has_mail or done.mark):
        return status
    caller.current.show(status, done.mark.as_json() if done.mark else None)
    return _after_showing(perform, done.mark, status, has_mail=done.has_mail)


def _after_showing(
    perform: Callable[[Action[Any]], Answer[Any]], mark: Action[Any] | None, status: int, *, has_mail: bool = True
) -> int:
    if has_mail and _reader_has_left():
        return Ending.REFUSED
    if mark:
        perform(mark)
    return status


def _reader_has_left() -> bool:
    """A pipe takes 64 KB even from a reader such as `head` that then leaves, so give it a moment to be seen leaving."""
    if sys.platform != "win32":
        with suppress(ValueError):  # a captured stream has no descriptor
            descriptor = sys.stdout.fileno()
            if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                watcher = select.poll()
                watcher.register(descriptor, select.POLLERR | select.POLLHUP)
                return bool(watcher.poll(20))
    return False
