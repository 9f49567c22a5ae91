"""Ask for a key to be put on a card. Data: `team`, `key`, and the signed event's `path` and `text`."""

from chalkboard.format import sshsig
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import founding
from chalkboard.rules import key_requests
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.ownership import KeyStanding


def apply(index: Index, operation: Operation) -> Change | None:
    data, history = operation.data, KeyHistory(index)
    team, key = data["team"], data["key"]
    if (
        not history.has_approver(team)
        or history.standing(team, key) != KeyStanding.UNKNOWN
        or key_requests.exists(index, team, key)
    ):
        return None
    files = founding.hub_files(index) | {data["path"]: data["text"].encode()}
    return Change(f"Key: {team} asks for approval of {sshsig.fingerprint(key)}", files)
