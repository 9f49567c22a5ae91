"""An address given as a filter. A mistyped one is refused, because an empty result would look like an answer."""

from chalkboard.base import addresses, hints
from chalkboard.base.errors import Refused
from chalkboard.rules import directory
from chalkboard.session import Session


def address(session: Session, typed: str) -> str:
    """An address that has an inbox, or has ever had mail or acted."""
    index = session.index
    name = directory.canonical(index, addresses.parse(typed))
    seen = "SELECT 1 FROM copies WHERE sender = ?1 OR recipient = ?1 UNION ALL SELECT 1 FROM commits WHERE author = ?1"
    if name == addresses.POSTMASTER or directory.exists(index, name) or index.value(f"{seen} LIMIT 1", (name,)):
        return name
    near = addresses.nearest(name, directory.known(index))
    advice = f"Did you mean {' or '.join(near)}?" if near else f"`{hints.command('who')}` lists the addresses."
    raise Refused(f"This hub knows no {name}.", advice, code="not_found", details={"suggestions": near})
