"""What to tell an agent at each moment, whatever its host. `catalog.answer` says how a host is told."""

import time

from aim_cli.hosts import catalog, edits
from aim_cli.hosts.memory import Told
from aim_cli.hosts.pause_news import PauseNews
from aim_cli.hosts.quick import HostEvent
from chalkboard.base import Hint, count, do
from chalkboard.base.text import first_few
from chalkboard.index import Copy
from chalkboard.mail import announcing, mailbox
from chalkboard.session import Session

SPOKEN = ("prompt", "call", "edit", "tool", "stop")
GEMINI_GAP: Hint = (
    "Gemini CLI's shell has no Git credentials and runs no Git hooks. Use the chalkboard MCP tools: mail sent from the "
    "shell stays queued until the next hook or a daemon delivers it. The commit guard does not run there, so run "
    + do("guard check")
    + " before a commit."
)
_SAME_START_SECONDS = 10


class News:
    """What this session has not been told. Telling it takes it off the lists."""

    def __init__(self, event: HostEvent, session: Session, told: Told) -> None:
        self._event, self._session, self._told = event, session, told
        # Where there are several hubs, this is the own hub's news and holds that of the others.
        self._others = [News(event, each, told) for each in session.at_added_hubs()]
        self._mailbox = f"{session.hub.location.key} {session.address}"
        # Moments at which the host could not pass anything on; the next one that can makes up for them.
        self._put_off = told["put off"]
        self._paused = PauseNews(session, told[f"pause {self._mailbox}"])
        unread = announcing.worth_announcing(session)
        self._unread = self._untold("unread", unread)
        self._urgent = self._untold("urgent", [copy for copy in unread if copy.is_urgent])
        self._owed = self._untold("owed", [] if self._paused.pause else mailbox.owed(session))
        self._held = self._untold_held()
        self._leases = edits.others_hold_files(session)
        self._tasks = self._untold_tasks()

    def _untold_held(self) -> tuple[str, str] | None:
        """The id and words of the notice."""
        if self._paused.pause or not self._session.index.copies.held(self._session.address):
            return None
        from chalkboard.mail import held_mail

        held = held_mail.untold(self._session)
        return (
            (held.id, held.words(self._session))
            if held and held.id not in self._told[f"held {self._mailbox}"]
            else None
        )

    def _untold_tasks(self) -> dict[str, str]:
        offered, told = {}, self._told[f"tasks {self._mailbox}"]
        if self._session.index.has_open_tasks():
            from chalkboard.tasks import claiming

            offered = {key: row.name for key, row in claiming.worth_announcing(self._session).items()}
        told.intersection_update(offered)
        return {key: name for key, name in offered.items() if key not in told}

    def _untold(self, topic: str, copies: list[Copy]) -> list[Copy]:
        told = self._told[f"{topic} {self._mailbox}"]
        told.intersection_update(copy.key for copy in copies)
        return [copy for copy in copies if copy.key not in told]

    def _take(self, topic: str, copies: list[Copy]) -> str:
        self._told[f"{topic} {self._mailbox}"].update(copy.key for copy in copies)
        return announcing.describe(self._session, copies)

    def has_any(self, moment: str) -> bool:
        """While this is false for a moment, its hooks take no full look."""
        waiting = {
            "prompt": self._put_off or self._unread or self._tasks or self._held,
            "call": False,
            "edit": self._leases,
            "tool": self._put_off or any(copy.is_urgent for copy in self._unread),
            "stop": self._owed or self._urgent,
        }
        found = waiting[moment] or self._paused.has_any(moment)
        return bool(found) or any(other.has_any(moment) for other in self._others)

    def tell(self) -> str:
        """Whatever is told before a tool, at "call" or "edit", denies that call."""
        event, moment, every = self._event, self._event.moment, [self, *self._others]
        if not catalog.can_speak(event.host, moment):
            if moment == "compact" or (
                moment == "prompt" and any(each._unread or each._tasks or each._held for each in every)
            ):
                self._put_off.add(moment)
            return ""
        if moment == "call":
            return ""
        if moment == "edit":
            warnings = (edits.warning(event, each._session, self._told["edits"]) for each in every if each._leases)
            return "\n".join(filter(None, warnings))
        if moment == "stop":
            return "" if self._paused.pause else "\n".join(filter(None, (each._before_stopping() for each in every)))
        moments = {moment, *self._put_off}
        self._put_off.clear()
        if event.host == "antigravity" and not self._told["welcome"]:  # it has no event for a start
            moments.add("start")
        lines = [self._welcome()] if moments & {"start", "compact"} else []
        lines.append(self._paused.begun(again=bool(moments & {"start", "compact"})))
        return "\n".join(filter(None, [*lines, self.mail(only_urgent=moments == {"tool"})]))

    def _welcome(self) -> str:
        # A plugin, a worktree and its main checkout may each run our hook for the same start.
        occasion = f"{self._event.name} {self._event.fields.get('source')} {self._mailbox}"
        last, _, at = "".join(self._told["welcome"]).rpartition("@")
        if self._event.moment == "start" and last == occasion and 0 <= time.time() - float(at) < _SAME_START_SECONDS:
            return ""
        self._told["welcome"] = {f"{occasion}@{time.time()}"}
        welcome = (
            f"Chalkboard: this session's mail address is {self._session.address}. "
            + do("resume")
            + " shows its tasks, unread mail, receipts owed, awaited replies and reservations."
        )
        return self._session.say(welcome + " " + GEMINI_GAP if self._event.host == "gemini" else welcome)

    def mail(self, *, only_urgent: bool = False) -> str:
        """The end of a pause, new mail; and held mail and tasks that could be claimed, which are never urgent."""
        if self._paused.pause:
            return ""
        lines = [self._paused.ended(), self._messages(only_urgent)]
        lines += [] if only_urgent else [self._held_mail(), self._ready_tasks()]
        return "\n".join(filter(None, lines + [other.mail(only_urgent=only_urgent) for other in self._others]))

    def _held_mail(self) -> str:
        if not self._held:
            return ""
        (notice, words), self._held = self._held, None
        self._told[f"held {self._mailbox}"] = {notice}
        return f"Chalkboard: {words}"

    def _ready_tasks(self) -> str:
        """Only their keys: a title is someone else's words."""
        if not (new := self._tasks):
            return ""
        self._tasks = {}
        self._told[f"tasks {self._mailbox}"].update(new)
        return self._session.say(
            f"Chalkboard: {count(len(new), 'task')} that {self._session.address} could take: "
            f"{first_few(list(new.values()), 5)}. " + do("task claim") + " takes the next."
        )

    def _messages(self, only_urgent: bool) -> str:
        chosen = [copy for copy in self._unread if copy.is_urgent or not only_urgent]
        if not chosen:
            return ""
        self._unread = [copy for copy in self._unread if only_urgent and not copy.is_urgent]
        return self._session.say(
            f"Chalkboard: {count(len(chosen), 'new message')} for {self._session.address}: "
            f"{self._take('unread', chosen)}. " + do("mail check") + " shows new mail."
        )

    def _before_stopping(self) -> str:
        fields = self._event.fields
        if fields.get("status", "completed") != "completed" or fields.get("error"):
            return ""  # a person has interrupted it, or it has failed
        # Only urgent mail that it has never heard of keeps an agent going twice in a row.
        going_on = fields.get("stop_hook_active") or fields.get("loop_count")
        new = [copy for copy in self._urgent if copy in self._unread]
        lines = [self._urgent_mail(new if going_on else self._urgent), "" if going_on else self._receipts()]
        return "\n".join(filter(None, lines))

    def _urgent_mail(self, chosen: list[Copy]) -> str:
        if not chosen:
            return ""
        self._take("unread", chosen)
        self._unread = [copy for copy in self._unread if copy not in chosen]
        self._urgent = [copy for copy in self._urgent if copy not in chosen]
        return self._session.say(
            f"Chalkboard: {self._session.address} has not read {count(len(chosen), 'urgent message')}: "
            f"{self._take('urgent', chosen)}. " + do("mail check") + " shows new mail."
        )

    def _receipts(self) -> str:
        if not self._owed:
            return ""
        owed, self._owed = self._owed, []
        return self._session.say(
            f"Chalkboard: {self._session.address} owes {count(len(owed), 'receipt')}: {self._take('owed', owed)}. "
            + do("mail ack", "ID...")
            + " or a reply settles them. A receipt means seen, not accepted."
        )
