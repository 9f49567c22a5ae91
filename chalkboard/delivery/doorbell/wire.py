"""Connecting to the NATS server, and the subjects used there. Names travel as hashes, and mail never travels."""

import hashlib
import os
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from chalkboard.base import Refused, TryLater, missing_extra, one_line
from chalkboard.delivery.doorbell import Doorbell, PresenceReport
from chalkboard.delivery.hub import Hub

if TYPE_CHECKING:
    from nats.aio.client import Client

_URL = re.compile(r"(?:(?:nats|tls)://)?(?:[^/\s]*@)?(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?/?")
_REPORT = re.compile(rb"^(\w{20}) ([a-z]{1,20}) (\d{1,9})$", re.MULTILINE)
_HEARTBEAT_SECONDS = 20


def token(hub: Hub, name: str) -> str:
    return hashlib.sha256(os.fsencode(f"{hub.location.identity}\0{name}")).hexdigest()[:20]


def ring_subject(hub: Hub, address: str) -> str:
    return f"chalkboard.{token(hub, '')}.ring.{token(hub, address)}"


def roll_call_subject(hub: Hub) -> str:
    return f"chalkboard.{token(hub, '')}.who"


def encode_reports(hub: Hub, reports: Sequence[PresenceReport]) -> bytes:
    return "\n".join(f"{token(hub, address)} {activity} {age}" for address, activity, age in reports).encode()


def decode_reports(answer: bytes, names: Mapping[bytes, str]) -> list[PresenceReport]:
    """`names` leads from tokens to addresses."""
    found = _REPORT.findall(answer)
    return [PresenceReport(names[name], activity.decode(), int(age)) for name, activity, age in found if name in names]


def require_usable(server: Doorbell) -> None:
    if not _URL.fullmatch(server.url):
        raise Refused(
            f"The doorbell {one_line(server.name, 100)!r} is not a NATS URL.",
            "Write it like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222.",
            code="bad_config",
        )
    if server.credentials and not os.path.isfile(server.credentials):
        raise Refused("The doorbell's credentials file does not exist.", "Check its path.", code="bad_config")
    if not find_spec("nats") or (server.credentials and not find_spec("nkeys")):
        raise missing_extra("The doorbell", "nats")


def unreachable(server: Doorbell, reason: str) -> TryLater:
    return TryLater(
        f"The doorbell {server.name} cannot be reached ({one_line(reason, 120)}).",
        "Mail still arrives, at the next poll.",
        code="doorbell",
    )


@asynccontextmanager
async def connection(server: Doorbell, on_close: Callable[[], object] = bool) -> AsyncIterator["Client"]:
    """One connection, which is not made again when it drops. Whatever goes wrong is raised as TryLater."""
    from nats.aio.client import Client

    client, errors = Client(), list[Exception]()

    async def failed(error: Exception) -> None:
        errors[:] = [error]

    async def closed() -> None:
        on_close()

    try:
        await client.connect(
            server.url,
            name="chalkboard",
            user_credentials=server.credentials,
            error_cb=failed,
            closed_cb=closed,
            allow_reconnect=False,
            # Without these two, a first connection is retried for minutes.
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            ping_interval=_HEARTBEAT_SECONDS,
        )
        yield client
    except Exception as error:
        cause = errors[0] if errors else error
        raise unreachable(server, str(cause) or type(cause).__name__) from error
    finally:
        with suppress(Exception):
            await client.close()
