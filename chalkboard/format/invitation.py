"""An invitation: one line that tells a new machine where a hub is, and which of its possible pasts is the true one."""

import json
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from chalkboard.base import Refused, theirs

_PREFIX = "chalkboard1_"
_LARGEST = 1 << 20


class Invitation(NamedTuple):
    hub: str
    owner_key: str  # the fingerprint of a key that an owner held at `commit`
    commit: str
    turns: list[int]  # for each merge on the line from `commit` back, the position of the parent to follow
    seq: int = 0  # the number of `commit` on the line
    keys: str = ""  # a digest of the cards, policies and people until then, which a checkpoint must agree with

    def text(self) -> str:
        return _PREFIX + urlsafe_b64encode(zlib.compress(json.dumps(self._asdict()).encode())).decode().rstrip("=")


def parse(text: str) -> Invitation:
    """Mail and terminals wrap long lines, so white space is ignored; so are fields that a later version adds."""
    packed, inflater = "".join(text.split()), zlib.decompressobj()
    try:
        fields = json.loads(inflater.decompress(urlsafe_b64decode(packed.removeprefix(_PREFIX) + "=="), _LARGEST))
        found = Invitation(**{name: fields[name] for name in Invitation._fields if name in fields})
        if (
            packed.startswith(_PREFIX)
            and inflater.eof
            and isinstance(found.hub, str)
            and isinstance(found.owner_key, str)
            and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", found.commit)
            and isinstance(found.seq, int)
            and isinstance(found.keys, str)
            and isinstance(found.turns, list)
            and all(isinstance(turn, int) and turn >= 0 for turn in found.turns)
        ):
            return found
    except (ValueError, TypeError, KeyError, RecursionError, zlib.error):
        pass
    raise Refused(
        "That is not an invitation, or part of it is missing.",
        "Copy the whole line that " + theirs("hub invite") + " prints.",
        code="bad_invitation",
    )
