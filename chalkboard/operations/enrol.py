from chalkboard.base import Refused
from chalkboard.format import Change
from chalkboard.index import Index
from chalkboard.operations import Payload, founding
from chalkboard.rules.people import People


class EnrolPayload(Payload):
    """Add a record about people, provided that the one which it names is still the last."""

    subject: str
    path: str
    text: str
    after: str

    def apply(self, index: Index, actor: str) -> Change | None:
        people = People(index)
        if people.doubt or people.at().head != self.after:
            raise Refused("Someone else changed the hub's people first.", "Run the command again.", code="stale")
        return Change(self.subject, founding.hub_files(index) | {self.path: self.text.encode()})
