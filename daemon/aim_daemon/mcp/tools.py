"""The tools. Their names, arguments and docstrings are in every agent's context, so each word must earn its place."""

# ruff: noqa: B006 - a default of [] is what the schema should say, and no tool changes its arguments

import asyncio
import time
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from aim_daemon.mcp import answers
from aim_daemon.mcp.workers import Workers
from chalkboard.actions import Action
from chalkboard.actions.decide import Decide
from chalkboard.actions.mail.ack import AckMail
from chalkboard.actions.mail.reply import ReplyToMail
from chalkboard.actions.mail.search import SearchMail
from chalkboard.actions.mail.send import SendMail
from chalkboard.actions.mail.withdraw import WithdrawMail
from chalkboard.actions.release import Release
from chalkboard.actions.reserve import Reserve
from chalkboard.actions.roster import JoinGroup, LeaveGroup, SetCard
from chalkboard.actions.status import ShowHubStatus
from chalkboard.actions.task.add import AddTask
from chalkboard.actions.task.cancel import CancelTask
from chalkboard.actions.task.claim import ClaimTask
from chalkboard.actions.task.done import FinishTask
from chalkboard.actions.task.drop import DropTask
from chalkboard.actions.task.list import ListTasks
from chalkboard.actions.task.plan import LoadPlan
from chalkboard.actions.task.show import ShowTask
from chalkboard.actions.task.takeover import TakeOver
from chalkboard.base.errors import BadUsage
from chalkboard.delivery.watcher import Watcher
from chalkboard.mail.draft import Importance
from chalkboard.roster import presence
from chalkboard.session import Session
from chalkboard.tasks import waiting
from chalkboard.tasks.lookout import Lookout

# Models often give one name where a list is asked for.
Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
Limit = Annotated[int, Field(ge=1, le=answers.MOST)]
Seconds = Annotated[float, Field(ge=0, le=55)]  # Codex gives up on a tool after 60 s
Offset = Annotated[int, Field(ge=0, le=10**9)]

LOOK_ONLY = ("inbox", "search", "status", "who", "wait")

_GLANCE_SECONDS = 0.1


class Tools:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    async def start(
        self, task: str = "", description: str = "", join: str = "", leave: str = ""
    ) -> Mapping[str, object]:
        """Call first, and after losing context. Gives your address, tasks, unread mail, receipts owed, awaited replies,
        reservations, decisions and the roster. task and description go on your card; join and leave name a group."""
        card = SetCard(task=task or None, description=description or None)
        memberships = [kind(name=name) for kind, name in ((JoinGroup, join), (LeaveGroup, leave)) if name]
        return await self._workers.do(lambda session: answers.start(session, card, memberships))

    async def send(
        self,
        to: Names,
        subject: str,
        body: str = "",
        cc: Names = [],
        importance: Importance = "normal",
        ack: bool = True,
        quiet: bool = False,
        thread: str = "",
        supersedes: str = "",
        seal: bool = False,
        idempotency_key: str = "",
        hub: str = "",
    ) -> Mapping[str, object]:
        """Send Markdown mail. ack asks for a receipt; quiet wakes nobody; thread is a task id;
        supersedes is an id of yours to replace; seal encrypts; idempotency_key makes a retry safe.
        Status "queued" means it will be delivered: do not send again."""
        action = SendMail(to=to, subject=subject, body=body, cc=cc, importance=importance, quiet=quiet, seal=seal)
        action = action.replace(ack=None if ack else False, thread=thread or None, supersedes=supersedes or None)
        return await self._workers.perform(action.replace(idempotency_key=idempotency_key or None), hub)

    async def reply(
        self,
        id: str,
        body: str,
        everyone: bool = False,
        to: Names = [],
        importance: Importance = "normal",
        ack: bool = False,
        idempotency_key: str = "",
    ) -> Mapping[str, object]:
        """Answer a message in its thread, which also settles its receipt. Goes to its sender unless you give to;
        everyone adds its other recipients."""
        action = ReplyToMail(message_id=id, body=body, everyone=everyone, to=to, importance=importance, ack=ack)
        return await self._workers.perform(action.replace(idempotency_key=idempotency_key or None))

    async def inbox(self, limit: Limit = 20, offset: Offset = 0, include_read: bool = False) -> Mapping[str, object]:
        """List unread mail without bodies, urgent first. Marks nothing."""
        return await self._workers.do(lambda session: answers.inbox(session, limit, offset, include_read))

    async def read(self, id: str = "", thread: bool = False, offset: Offset = 0) -> Mapping[str, object]:
        """Show mail and mark it read: without id the next unread messages, with id that message, with thread its
        whole exchange. Read a truncated message by its id."""
        if not id:
            return await self._workers.show(answers.read_next)
        show = answers.read_thread if thread else answers.read_message
        return await self._workers.show(lambda session: show(session, id, offset))

    async def ack(self, ids: Names, note: str = "") -> Mapping[str, object]:
        """Give the receipts for messages: seen, not accepted. Wakes nobody."""
        return await self._workers.perform(AckMail(message_ids=ids, note=note or None))

    async def search(
        self,
        text: str,
        sender: str = "",
        to: str = "",
        since: str = "",
        until: str = "",
        thread: str = "",
        excerpts: bool = False,
        limit: Limit = 10,
        cursor: str = "",
    ) -> Mapping[str, object]:
        """Find literal words in all mail on the hub. since and until are dates; excerpts adds the text around each
        match. Give next as cursor for more."""
        action = SearchMail(text=[text], sender=sender, to=to, since=since, until=until, thread=thread, limit=limit)
        action = action.replace(cursor=cursor, excerpts=excerpts)
        return await self._workers.do(
            lambda session: action.replace(max_age=answers.max_age(session)).perform(session).json
        )

    async def who(self, holds: str = "", offset: Offset = 0) -> Mapping[str, object]:
        """List addresses and what each is doing. With holds, a path or glob, list the reservations on it instead."""
        return await self._workers.do(
            lambda session: answers.leases(session, holds, offset) if holds else answers.roster(session, offset)
        )

    async def reserve(
        self, patterns: Names, ttl: str = "1h", shared: bool = False, reason: str = "", wait: Seconds = 0
    ) -> Mapping[str, object]:
        """Reserve files before editing: all the patterns or none. They are paths or globs from the repository root.
        Reserve again to renew. wait is seconds to wait for their holder."""
        action = Reserve(patterns=patterns, ttl=ttl, shared=shared, reason=reason, wait=f"{wait:f}")
        return await self._workers.perform(action)

    async def release(self, patterns: Names = []) -> Mapping[str, object]:
        """Release your reservations on these patterns, or all of them."""
        return await self._workers.perform(Release(patterns=patterns))

    async def wait(self, seconds: Seconds = 50, reply_to: str = "") -> Mapping[str, object]:
        """Wait for unread mail or a task that you could claim, and list it; with reply_to, for the answer to that id,
        or the end of that task. Marks nothing."""
        if not reply_to and await self._workers.do(lambda session: bool(session.workspace.covered())):
            with await self._workers.do(lambda session: Lookout(session, seconds, only_news=True)) as lookout:
                while not (news := await self._workers.do(lambda _: answers.awaited_anywhere(lookout))):
                    await asyncio.sleep(_GLANCE_SECONDS)
            return news
        vigil = await self._workers.do(lambda session: answers.vigil(session, seconds, reply_to or None))
        vigil.only_news, watcher = True, Watcher(vigil.session.hub, waiting.POLL_SECONDS)
        watcher.expect_news()

        def glance(session: Session) -> Mapping[str, object] | None:
            is_over, syncs = time.monotonic() >= vigil.deadline, watcher.syncs
            woken = vigil.look() if watcher.step() or syncs != watcher.syncs or is_over else None
            if not (woken := woken or (vigil.timed_out(watcher.offline) if is_over else None)):
                return None
            return answers.awaited(vigil.session, woken) | (
                {"offline": str(watcher.offline)} if watcher.offline else {}
            )

        with presence.waiting(vigil.session):
            while not (found := await self._workers.do(glance)):
                await asyncio.sleep(_GLANCE_SECONDS)
        return found

    async def task(
        self,
        action: Literal["add", "plan", "claim", "done", "drop", "cancel", "show", "list", "takeover"],
        key: str = "",
        title: str = "",
        text: str = "",
        after: Names = [],
        files: Names = [],
        to: str = "",
    ) -> Mapping[str, object]:
        """Shared work. add: title, text, keys it comes after, files it edits, whom it is for. plan: text is YAML,
        `tasks: [{key, title, ...}]`. claim: key or the next ready one; leases its files. done, drop, cancel: text is
        the note. takeover: key is the address whose work you take, text the reason."""
        if not key and action in ("done", "drop", "cancel", "show", "takeover"):
            raise BadUsage(f"{action} needs a key.")
        chosen: dict[str, Action[Any]] = {
            "add": AddTask(title=title, body=text, task_key=key or None, after=after, files=files, to=to or None),
            "plan": LoadPlan(text=text),
            "claim": ClaimTask(task_key=key or None),
            "done": FinishTask(task_key=key, note=text),
            "drop": DropTask(task_key=key, note=text),
            "cancel": CancelTask(task_key=key, note=text),
            "show": ShowTask(task_key=key),
            "list": ListTasks(),
            "takeover": TakeOver(former=key, reason=text),
        }
        return await self._workers.perform(chosen[action])

    async def status(self, since: str = "") -> Mapping[str, object]:
        """Who is doing what, and who waits for whom. since, such as 8h, adds what happened."""
        return await self._workers.perform(ShowHubStatus(since=since or None))

    async def decide(self, text: str, replaces: str = "") -> Mapping[str, object]:
        """Record a decision that everyone sees at start, until one replaces its id."""
        return await self._workers.perform(Decide(text=text, replaces=replaces or None))

    async def withdraw(self, id: str, to: Names = []) -> Mapping[str, object]:
        """Take back mail you sent, from all its recipients or those in to. Too late once read."""
        return await self._workers.perform(WithdrawMail(message_id=id, to=to))
