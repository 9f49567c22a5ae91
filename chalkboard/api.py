"""The Python API. Each method imports its own action, so that a short script loads little."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Self, TypeVar

import chalkboard
from chalkboard import process
from chalkboard.actions import Action
from chalkboard.delivery.hub import Hub
from chalkboard.mail.draft import Draft, Importance
from chalkboard.session import Session
from chalkboard.session.workspace import discover

Value = TypeVar("Value")


class PostOffice:
    """One identity's mail, tasks and leases. What is not given is found as the command finds it, from `folder`.

    `environment` replaces the process's variables. Several can be open at once, and threads may share one. Whatever
    reads the hub raises TryLater if it is out of reach.
    """

    def __init__(
        self,
        *,
        hub: str | None = None,
        address: str | None = None,
        folder: str | PathLike[str] = ".",
        environment: Mapping[str, str] | None = None,
    ) -> None:
        # No shell has these variables, so hints must spell out what they choose.
        hub, address = hub or (environment or {}).get("AIM_HUB"), address or (environment or {}).get("AIM_TEAM")
        workspace = discover(process.environment(folder, environment), hub, address)
        self._session = Session(workspace, hub=Hub(workspace.require_hub(), workspace.environment))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._session.hub.close()

    def _do(self, action: Action[Value], show: Callable[[Value], object] = bool) -> Value:
        done = action.perform(self._session)
        if done.failure:
            raise done.failure
        show(done.value)
        if done.mark:
            done.mark.perform(self._session)
        return done.value

    def send(self, draft: Draft) -> chalkboard.Sent:
        """Raises Refused. With the hub out of reach the status is `queued`, and it must not be sent again."""
        from chalkboard.actions.mail.send import SendMail

        return self._do(SendMail(**_anchored(draft)._asdict()))

    def send_many(self, drafts: Sequence[Draft]) -> builtins.list[chalkboard.Sent]:
        """Send in one push. A bad draft raises Refused before any is accepted; one the hub refuses is `returned`."""
        from chalkboard.actions.mail.send import SendBatch

        return self._do(SendBatch(drafts=[*map(_anchored, drafts)]))

    def reply(
        self,
        message_id: str,
        body: str = "",
        *,
        everyone: bool = False,
        to: str | Sequence[str] = (),
        importance: Importance = "normal",
        ack: bool | None = None,
        attachments: Sequence[Path] = (),
        idempotency_key: str | None = None,
    ) -> chalkboard.Sent:
        """Answer a message, which marks it read and settles its receipt."""
        from chalkboard.actions.mail.reply import ReplyToMail

        reply = ReplyToMail(message_id=message_id, body=body, everyone=everyone, to=_many(to), importance=importance)
        return self._do(reply.replace(ack=ack, attachments=_absolute(attachments), idempotency_key=idempotency_key))

    def ack(self, message_ids: str | Sequence[str], note: str | None = None) -> builtins.list[chalkboard.Receipt]:
        from chalkboard.actions.mail.ack import AckMail

        return self._do(AckMail(message_ids=_many(message_ids), note=note))

    def check(self, handle: Callable[[builtins.list[chalkboard.Mail]], object], *, limit: int = 50) -> int:
        """Give unread mail to `handle`, and mark it read only if that returns. Gives how many are still unread."""
        from chalkboard.actions.mail.check import CheckMail

        return self._do(CheckMail(limit=limit), lambda inbox: handle(inbox.messages)).remaining

    def list(self, *, include_read: bool = False, limit: int = 50) -> builtins.list[chalkboard.Mail]:
        """Mail without bodies. Marks nothing."""
        from chalkboard.actions.mail.list import ListMail

        return self._do(ListMail(include_read=include_read, limit=limit)).messages

    def read(self, message_id: str, *, peek: bool = False) -> chalkboard.Mail:
        """One message, which is marked read unless you `peek`."""
        from chalkboard.actions.mail.read import ReadMail

        return self._do(ReadMail(message_id=message_id, peek=peek))[1][0]

    def thread(
        self, reference: str, *, limit: int = 50, offset: int = 0, peek: bool = False
    ) -> builtins.list[chalkboard.Mail]:
        """An exchange in reply order, by its key or any message's id. Your part is marked read unless you `peek`."""
        from chalkboard.actions.mail.thread import ShowThread

        return self._do(ShowThread(reference=reference, limit=limit, offset=offset, peek=peek)).messages

    def search(
        self,
        text: str = "",
        *,
        sender: str | None = None,
        to: str | None = None,
        since: str | None = None,
        limit: int = 20,
    ) -> builtins.list[chalkboard.Mail]:
        """Mail anywhere on the hub that has every word, newest first and without bodies."""
        from chalkboard.actions.mail.search import SearchMail

        found = self._do(SearchMail(text=[text], sender=sender, to=to, since=since, limit=limit, excerpts=False))
        return [hit.mail for hit in found.hits]

    def who(self) -> builtins.list[chalkboard.Member]:
        from chalkboard.actions.who import ListRoster

        return self._do(ListRoster()).members

    def reserve(
        self, patterns: str | Sequence[str], *, ttl: str = "1h", shared: bool = False, reason: str = "", wait: str = "0"
    ) -> builtins.list[chalkboard.Lease]:
        """All the patterns, which start from `folder`, or none. Raises Refused with the code `conflict`."""
        from chalkboard.actions.reserve import Reserve

        return self._do(Reserve(patterns=_many(patterns), ttl=ttl, shared=shared, reason=reason, wait=wait)).leases

    def release(self, patterns: str | Sequence[str] = ()) -> builtins.list[chalkboard.Lease]:
        """My leases on these patterns, or all mine in this project."""
        from chalkboard.actions.release import Release

        return self._do(Release(patterns=_many(patterns))).leases

    def add_task(
        self,
        title: str,
        body: str = "",
        *,
        key: str | None = None,
        after: str | Sequence[str] = (),
        files: str | Sequence[str] = (),
        to: str | None = None,
    ) -> str:
        """Gives its key. With a `key` of your own, a retry is safe."""
        from chalkboard.actions.task.add import AddTask

        return self._do(AddTask(title=title, body=body, task_key=key, after=_many(after), files=_many(files), to=to))

    def plan(self, text: str, *, limit: int | None = None) -> builtins.list[str]:
        """Add the tasks in YAML, Markdown or a Beads export. Gives the keys that were new."""
        from chalkboard.actions.task.plan import LoadPlan

        return self._do(LoadPlan(text=text, limit=limit))

    def tasks(self) -> builtins.list[chalkboard.Task]:
        """Without bodies."""
        from chalkboard.actions.task.list import ListTasks

        return self._do(ListTasks(whole=True))

    def task(self, key: str) -> chalkboard.TaskBrief:
        from chalkboard.actions.task.show import ShowTask

        return self._do(ShowTask(task_key=key))

    def claim(self, key: str | None = None) -> chalkboard.Task:
        """That task or the next, with its leases. Raises Refused; with the code `none_ready` if there is none."""
        from chalkboard.actions.task.claim import ClaimTask

        return self._do(ClaimTask(task_key=key))

    def done(self, key: str, note: str = "") -> bool:
        """False if the hub is out of reach, and this is queued. So it is with `drop` and `cancel`."""
        from chalkboard.actions.task.done import FinishTask

        return not self._do(FinishTask(task_key=key, note=note)).delay

    def drop(self, key: str, note: str = "") -> bool:
        from chalkboard.actions.task.drop import DropTask

        return not self._do(DropTask(task_key=key, note=note)).delay

    def cancel(self, key: str, note: str = "") -> bool:
        from chalkboard.actions.task.cancel import CancelTask

        return not self._do(CancelTask(task_key=key, note=note)).delay

    def take_over(self, address: str, reason: str) -> chalkboard.TakenOver:
        from chalkboard.actions.task.takeover import TakeOver

        return self._do(TakeOver(former=address, reason=reason))

    def status(self, since: str | None = None) -> chalkboard.HubStatus:
        from chalkboard.actions.status import ShowHubStatus

        return self._do(ShowHubStatus(since=since))

    def wait(self, target: str | None = None, *, timeout: str = "10m") -> chalkboard.Waited:
        """For mail or work; or for the answer to a message, or a task's end. The mail is marked read.

        Raises TryLater with the code `timed_out`, `deadlock`, `gone`, `held` or `stranded`.
        """
        from chalkboard.actions.wait import WaitForNews

        return self._do(WaitForNews(target=target, timeout=timeout, whole=True))

    def ask(
        self, question: str, *, wait: str = "10m", idempotency_key: str | None = None, commit: str | None = None
    ) -> chalkboard.Approval:
        """Returns only on a person's signed yes. Raises Refused with the code `denied` on no, else TryLater."""
        from chalkboard.actions.ask import AskPerson

        return self._do(AskPerson(question=question, wait=wait, idempotency_key=idempotency_key, commit=commit))

    def pause(self, address: str | None = None, *, reason: str) -> str:
        """Stop an agent, a team or all. Gives the pause's id. Raises TryLater if it is only queued."""
        from chalkboard.actions.pause import PauseAgents

        return self._do(PauseAgents(target=address, reason=reason)).pauses[0].id

    def unpause(self, address: str | None = None) -> None:
        """Raises Refused with the code `not_a_person` if the pause is a person's."""
        from chalkboard.actions.pause import PauseAgents

        self._do(PauseAgents(target=address, undo=True))

    def decide(self, text: str, *, replaces: str | None = None, thread: str | None = None) -> str:
        """Gives the decision's id."""
        from chalkboard.actions.decide import Decide

        return self._do(Decide(text=text, replaces=replaces, thread=thread))

    def join(self, group: str) -> None:
        from chalkboard.actions.roster import JoinGroup

        self._do(JoinGroup(name=group))

    def leave(self, group: str) -> None:
        from chalkboard.actions.roster import LeaveGroup

        self._do(LeaveGroup(name=group))

    def flush(self) -> None:
        """Deliver what is queued. Raises TryLater if any of it must stay."""
        from chalkboard.actions.mail.flush import FlushOutbox

        self._do(FlushOutbox())


def _many(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _absolute(paths: Sequence[Path]) -> list[Path]:
    """A program's paths start from its own folder, as they do for `open`."""
    return [Path(path).absolute() for path in paths]


def _anchored(draft: Draft) -> Draft:
    return draft._replace(attachments=_absolute(draft.attachments))
