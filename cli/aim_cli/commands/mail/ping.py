import click

from aim_cli import opening, parsing
from chalkboard.base import addresses, clock
from chalkboard.listening import ping


@click.command("ping")
@click.argument("recipient", metavar="ADDRESS")
@click.option("--timeout", default="90s", show_default=True, metavar="TIME", help="How long to wait for the answer.")
@opening.doorbell_options
@parsing.common_options
def command(recipient: str, timeout: str) -> None:
    """Time a round trip through the hub to the daemon or listener of ADDRESS.

    No mail is sent and no agent is woken. Exits 75 if there is no answer in time.
    """
    address, seconds = addresses.parse(recipient), clock.duration(timeout)
    trip = ping.ping(opening.open_session(), address, seconds)
    parsing.emit(trip._asdict(), f"{trip.to} answered in {trip.seconds:.2f} s")
