"""One identity at one hub, in one workspace: what the library's functions act on."""

from pathlib import Path

from chalkboard.base import addresses, hints, ids
from chalkboard.base.errors import Refused, TryLater
from chalkboard.delivery.hub import Hub
from chalkboard.index.store import Index
from chalkboard.operations import Carried, Operation, Payload
from chalkboard.rules import directory
from chalkboard.session.workspace import Workspace, discover


class Session:
    """Opening one uses no network. It may be kept for long, and shared between threads."""

    def __init__(self, workspace: Workspace, hub: Hub | None = None) -> None:
        self.workspace = workspace
        self.hub = hub or Hub(workspace.require_hub())

    @classmethod
    def open(cls, folder: Path | None = None, hub: str | None = None, address: str | None = None) -> "Session":
        return cls(discover(folder, hub, address))

    def acting_as(self, address: str) -> "Session":
        return Session(self.workspace._replace(address=addresses.parse(address)), self.hub)

    @property
    def index(self) -> Index:
        return self.hub.index

    @property
    def chosen_address(self) -> str:
        """The identity as it was given, which may be an alias."""
        if not self.workspace.address:
            raise Refused(
                "No identity is set here, and the sender is never guessed.",
                f"Run `{hints.command('init --team NAME')}`, or give --as or AIM_TEAM.",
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

    def submit(self, payload: Payload) -> TryLater | None:
        """Queue it and wait for its delivery. Raises its refusal, and gives the reason if it is only queued."""
        (outcome,) = self.hub.submit([self.operation(payload)])
        if outcome.refusal:
            raise outcome.refusal
        return outcome.delay

    def decide(self, payload: Payload) -> None:
        self.hub.decide(self.operation(payload))

    def queued(self, kind: type[Carried]) -> list[Carried]:
        """What I have in the outbox."""
        return [operation.payload for operation in self.hub.outbox.queued(kind, self.address)]
