"""Holding checkpoints against the history that they stand for."""

from collections.abc import Iterator
from itertools import chain

from chalkboard.delivery import old_history
from chalkboard.delivery.hub import Hub
from chalkboard.format import Unreadable, checkpoint
from chalkboard.format.checkpoint import Heading
from chalkboard.index import Index, follow, open_rows, restoring
from chalkboard.index.open_rows import Row
from chalkboard.rules import checkpoint_rules

_RECOMPUTED = 10  # the latest, since each takes a pass over all mail


def faults(hub: Hub) -> Iterator[tuple[int, str]]:
    """The number of each commit that brought a bad checkpoint, and what is wrong with that."""
    index, mirror, due = hub.index, hub.mirror, []
    changes = mirror.run("log", "--full-history", "--format=%H", str(index.tip), "--", checkpoint.FOLDER).split()
    for seq, sha in sorted((seq, sha) for sha in changes if (seq := index.seq_of(sha)))[-_RECOMPUTED:]:
        try:
            if not (text := restoring.signed_heading(mirror, sha)):
                continue
            heading = checkpoint.parse(text)
        except Unreadable as error:
            yield seq, str(error)
            continue
        if not checkpoint_rules.is_well_signed(index, text, min(seq, heading.cut.seq)):
            yield seq, "is not signed by an owner or an approved postmaster"
        elif index.seq_of(heading.commit) == heading.cut.seq:  # after a rewrite it is merely stale
            due.append((heading.cut.seq, seq, sha, heading))
    if not due:
        return
    with old_history.scratch_index(hub) as past:
        follow.build(past, mirror, {})
        for _, seq, sha, heading in sorted(due):
            follow.catch_up(past, mirror, 0, {mirror.branch: heading.commit})
            try:
                if kind := _difference(past, heading, restoring.rows_of(mirror, sha, heading)):
                    yield seq, f"differs from the history that it stands for, in its {kind} rows"
            except restoring.DAMAGE:
                yield seq, "is damaged"


def _comparable(row: Row) -> Row:
    """Of a receipt and a reply that was still in overflow, machines may have seen either first."""
    return (*row[:-1], bool(row[-1])) if row[0] == "copy" else row


def _difference(past: Index, heading: Heading, claimed: restoring.Rows) -> str | None:
    for seq, sha, time, author, _, operation in claimed.pop("commit"):
        real = past.commit(seq)
        if not real or (real.sha, real.time, real.author, real.operation) != (sha, time, author, operation):
            return "commit"
    ours = (row for row in open_rows.listing(past, heading.cut).rows if row[0] != "commit")
    theirs = chain.from_iterable(((kind, *row) for row in rows) for kind, rows in claimed.items())
    return min((str(row[0]) for row in set(map(_comparable, ours)) ^ set(map(_comparable, theirs))), default=None)
