from chalkboard.format import Change, sshsig
from chalkboard.index import Index
from chalkboard.operations import Payload, founding
from chalkboard.rules import key_requests
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.ownership import KeyStanding


class KeyRequestPayload(Payload):
    """Ask for a key to be put on a card. `path` and `text` are those of the signed event."""

    team: str
    key: str
    path: str
    text: str

    def apply(self, index: Index, actor: str) -> Change | None:
        history, team, key = KeyHistory(index), self.team, self.key
        is_new = history.standing(team, key) == KeyStanding.UNKNOWN and not key_requests.exists(index, team, key)
        if not (history.has_approver(team) and is_new):
            return None
        files = founding.hub_files(index) | {self.path: self.text.encode()}
        asks = f"{team} asks for approval of {sshsig.fingerprint(key)}"
        if older := key_requests.displaced(index, team, self.text):
            # The audit takes any other deletion of an event for tampering.
            return Change(f"Prune: older key requests, as {asks}", files | dict.fromkeys(older))
        return Change(f"Key: {asks}", files)
