"""Who is asking, from where, through which door and with which environment. No layer below looks at the process."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from chalkboard.base import ChalkboardError, Refused, TryLater, addresses, clock, ids
from chalkboard.base import hints as hints
from chalkboard.base.hints import Hint, Shell, Step, Tip, do, tip
from chalkboard.delivery.hub import Hub
from chalkboard.index import Index
from chalkboard.operations import Carried, Operation, Payload
from chalkboard.rules import directory, pauses
from chalkboard.session.workspace import Workspace
from chalkboard.session.workspace import discover as discover

if TYPE_CHECKING:
    from chalkboard.session.person_keys import PersonKey

_STALE_SECONDS = 60  # a sync younger than this is not worth an agent's attention


class View(NamedTuple):
    """Whose mail is being looked at, and how far that look can be trusted to be complete."""

    team: str
    hub: str
    synced: float | None
    offline: TryLater | None = None
    obstacle: str | None = None  # why nobody can write to it, or that it is paused
    short_name: str | None = None  # of the hub, for text

    def as_json(self) -> dict[str, object]:
        found: dict[str, object] = {"team": self.team, "hub": self.hub, "sync_age_seconds": clock.age(self.synced)}
        return found | ({"offline": str(self.offline)} if self.offline else {})

    def describe(self) -> str:
        heading, age = f"{self.team} on {self.short_name or self.hub}", clock.age(self.synced)
        if self.offline or age is None or age >= _STALE_SECONDS:
            heading += f", {clock.synced(age)}"
        if self.offline:
            return f"{heading}\nCould not look for new mail; what follows is from that sync. {self.offline}"
        return f"{heading}\n{self.obstacle}" if self.obstacle else heading


class Door:
    """How the library speaks to whoever asks. This one words hints for a shell, and has nobody to remark to."""

    has_folder = True  # patterns start from the asker's folder, rather than from the repository's root

    def word(self, part: Step | Tip, shell: Shell) -> str:
        return shell.word(part)

    def remark(self, text: str) -> None:
        """Something beside the result, said at once."""

    def progress(self, work: str, done: int, total: int) -> None:
        """Long work has got this far."""

    def note(self, name: str, value: str) -> None:
        """Before a step that must not be taken twice, for a process that would take this request over."""

    def recall(self, name: str) -> str | None:
        """What was noted by the process that had this request before, and has gone."""
        return None

    def has_person(self) -> bool:
        """Whether someone is there to answer a prompt, and has not named an agent to act as."""
        return False

    def show_person(self, text: str) -> None:
        """Put `text` before a person's eyes, where no pipe can hide it."""
        raise no_terminal()

    def passphrase(self) -> str:
        raise no_terminal()


def no_terminal() -> Refused:
    hint = "A person runs this in a terminal of their own; no flag, variable or pipe gives a passphrase."
    return Refused("This is a person's act, and there is no terminal to ask on.", hint, code="no_terminal")


class Session:
    """One identity at one hub. Opening one uses no network. It may be kept for long, and shared between threads."""

    def __init__(self, workspace: Workspace, door: Door | None = None, hub: Hub | None = None) -> None:
        self.workspace, self.environment, self.door, self._hub = workspace, workspace.environment, door or Door(), hub
        self.person: PersonKey | None = None  # who signs for `human`
        self.may_ask_person = False  # whether, as `human`, to have the door ask for a passphrase before signing

    @cached_property
    def hub(self) -> Hub:
        return self._hub or Hub(self.workspace.require_hub(), self.environment)

    def hub_for(self, workspace: Workspace) -> Hub | None:
        """What a session at one of this workspace's hubs can share with this one."""
        return self.hub if workspace.location == self.workspace.location else None

    def at_added_hubs(self) -> list["Session"]:
        """This identity at each other hub that it has joined; at none if a hub was chosen."""
        return [Session(each, self.door) for each in self.workspace.covered()[1:]]

    def acting_as(self, address: str) -> "Session":
        other = Session(self.workspace._replace(address=addresses.parse(address)), self.door, self.hub)
        other.person = self.person if other.workspace.address == addresses.HUMAN else None
        return other

    def as_person(self, key: "PersonKey") -> "Session":
        """`human`, with all its mail and events signed by that person."""
        other = self.acting_as(addresses.HUMAN)
        other.person = key
        return other

    def through(self, door: Door) -> "Session":
        other = Session(self.workspace, door, self.hub)
        other.person = self.person
        return other

    def say(self, hint: Hint | str) -> str:
        return hint if isinstance(hint, str) else hint.worded(lambda part: self.door.word(part, self.workspace.shell))

    def remark(self, *remarks: Hint | str) -> None:
        for remark in remarks:
            self.door.remark(self.say(remark))

    def warn(self, *warnings: Hint | str) -> None:
        self.remark(*("warning: " + warning for warning in warnings))

    @cached_property
    def index(self) -> Index:
        return self.hub.index

    @property
    def chosen_address(self) -> str:
        """The identity as it was given, which may be an alias."""
        if not self.workspace.address:
            self.workspace.require_hub()  # the first thing to set
            raise Refused(
                "No identity is set here, and the sender is never guessed.",
                "Run " + do("init", team="NAME") + tip("address", ", or give {}") + ", or set AIM_TEAM.",
                code="no_identity",
            )
        if self.workspace.address == addresses.EVERYONE:
            raise Refused("Nobody can act as all.", "Give your own address.", code="bad_address")
        return self.workspace.address

    @property
    def address(self) -> str:
        return directory.canonical(self.index, self.chosen_address)

    @property
    def team(self) -> str:
        return addresses.team_of(self.address)

    def operation(self, payload: Payload, operation_id: str | None = None) -> Operation[Payload]:
        return Operation(operation_id or ids.new_id(), self.address, payload)

    def submit(
        self, payload: Payload, operation_id: str | None = None, offline: TryLater | None = None
    ) -> TryLater | None:
        """Queue it and wait for its delivery. Raises its refusal, and gives the reason if it is only queued.

        `offline` is why the hub has just failed to answer. It is not made to time out twice.
        """
        entries = self.hub.accept([self.operation(payload, operation_id)])
        if offline:
            return offline
        (outcome,) = self.hub.deliver(entries)
        if outcome.refusal:
            raise outcome.refusal
        return outcome.delay

    def decide(self, payload: Payload) -> None:
        self.hub.decide(self.operation(payload))

    def queued(self, kind: type[Carried]) -> list[Carried]:
        """What I have in the outbox."""
        return [operation.payload for operation in self.hub.outbox.queued(kind, self.address)]

    def fetch_history(self, since: int | str | None = None, offline: ChalkboardError | None = None) -> TryLater | None:
        """Have all that happened from a commit's number or a date on, or ever. Gives what is lacking, if any is.

        Only a machine that started from a checkpoint lacks any. `offline` is why the hub has just failed to answer.
        """
        if not (start := self.index.start):
            return None
        date = clock.stamp(self.index.commit_time(min(start.whole_from, start.seq)))
        if since > date if isinstance(since, str) else self.index.is_whole_from(since):
            return None
        if not offline:
            from chalkboard.delivery import old_history

            try:
                old_history.fetch(self.hub, partial(self.door.progress, "Fetching older history"))
                return None
            except TryLater as error:
                offline = error
        lack = f"This machine has not fetched the history from before {date}, so that is not covered."
        return TryLater(f"{lack} {offline.cause}", offline.advice, code=offline.code)

    def require_history(self) -> None:
        if lack := self.fetch_history():
            raise lack

    def look(self, max_age: float | None = 0) -> View:
        """Sync if the last one is over `max_age` seconds old; None does not try. Being offline raises nothing."""
        chosen = self.chosen_address
        offline = None if max_age is None else self.hub.try_sync(max_age)
        address = directory.canonical(self.index, chosen)
        directory.require_distinct(self.index, address)
        obstacle = directory.why_inactive(self.index, address)
        if not directory.exists(self.index, address):
            # `init` as a label would give the whole workspace that identity.
            label = address.partition("#")[2]
            cure = do("roster label create", label) if label else do("init", team=address)
            cure = do("hub add", named.name) if (named := self.workspace.named_hub) else cure
            obstacle = Refused(f"{address} has no inbox yet, so nobody can write to it.", "Run " + cure + ".")
        from chalkboard.session import own_pause

        if pause := own_pause.current(self):
            obstacle = Refused("", pauses.explanation(pause, address))
        why = str(obstacle.worded(self.say)).strip() if obstacle else None
        location = self.hub.location
        short_name = named.name if (named := self.workspace.named_hub) else location.short_name
        return View(address, location.name, self.hub.synced_at, offline, why, short_name)
