from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import addresses, clock
from chalkboard.listening import ping
from chalkboard.listening.ping import RoundTrip
from chalkboard.session import Session


class Ping(Action[RoundTrip], command="mail ping", sandboxed=Sandboxed.ASKS):
    """Time a round trip through the hub to the daemon or listener of ADDRESS.

    No mail is sent and no agent is woken. Exits 75 if there is no answer in time.
    """

    recipient: Annotated[str, argument("ADDRESS")]
    timeout: Annotated[str, Input("How long to wait for the answer.", "TIME")] = "90s"

    def run(self, session: Session) -> Answer[RoundTrip]:
        trip = ping.ping(session, addresses.parse(self.recipient), clock.duration(self.timeout))
        return Answer(trip, trip._asdict(), f"{trip.to} answered in {trip.seconds:.2f} s")
