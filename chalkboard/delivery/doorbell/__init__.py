"""An optional NATS server that tells daemons when to fetch. It carries no mail, so losing it costs only latency.

Every delivery imports this module, so all that needs a server is in the modules under it.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from chalkboard.base import ChalkboardError, Environment, Refused

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub
    from chalkboard.format import Commit

URL_VARIABLE, CREDENTIALS_VARIABLE = "AIM_DOORBELL", "AIM_DOORBELL_CREDENTIALS"


class Doorbell(NamedTuple):
    url: str  # may hold a token, or a user and password
    credentials: str | None  # the path of a NATS .creds file

    @property
    def name(self) -> str:
        """Safe to print."""
        scheme, separator, rest = self.url.rpartition("://")
        return scheme + separator + rest.rpartition("@")[2]


class PresenceReport(NamedTuple):
    """What a machine says of an agent that it runs. An age needs no two clocks to agree."""

    address: str
    activity: str
    age: int


class RollCall(NamedTuple):
    listening: set[str]  # the addresses whose daemon or listener answered
    reports: list[PresenceReport]


def configured(environment: Environment) -> Doorbell | None:
    """The server is given credentials, so a workspace's config, which arrives with a clone, cannot name it."""
    url: str | None
    url, credentials = environment.get(URL_VARIABLE), environment.get(CREDENTIALS_VARIABLE)
    if not url:
        section = environment.user_settings().get("doorbell") or {}
        section = {"url": section} if isinstance(section, str) else section
        if not isinstance(section, dict) or not all(isinstance(value, str | None) for value in section.values()):
            raise Refused(
                "doorbell in settings.json is not understood.",
                'Write it like "doorbell": {"url": "nats://HOST:4222"}.',
                code="bad_config",
            )
        url, credentials = section.get("url"), credentials or section.get("credentials") or ""
    if not url or url.strip().lower() == "off":
        return None
    return Doorbell(url.strip(), str(environment.path(credentials)) if credentials else None)


def ring(hub: "Hub", commits: Sequence["Commit"]) -> None:
    """Wake those whom `commits` concern. The mail is already on the hub, so nothing here may fail its sender."""
    with suppress(ChalkboardError, OSError):
        if server := configured(hub.environment):
            from chalkboard.delivery.doorbell import calls

            calls.ring(server, hub, commits)


def who_is_there(hub: "Hub") -> RollCall | None:
    """None if there is no doorbell, or it cannot be reached."""
    with suppress(ChalkboardError, OSError):
        if server := configured(hub.environment):
            from chalkboard.delivery.doorbell import calls

            return calls.roll_call(server, hub)
    return None
