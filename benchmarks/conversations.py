"""Search, list and thread on a large hub, called in process and without a fetch."""

from collections.abc import Callable
from functools import partial

from benchmarks.harness import Bench, medians, seconds
from benchmarks.old_world import TEAMS
from chalkboard.actions.mail.list import ListMail
from chalkboard.actions.mail.thread import ShowThread
from chalkboard.actions.resume import ShowResume
from chalkboard.actions.who import ListRoster
from chalkboard.base import clock, ids
from chalkboard.mail.search import Query, search


def run(bench: Bench) -> None:
    with bench.world(bench.large) as world:
        session = world.agent(TEAMS[0], init=False).session()
        session.hub.sync()
        middle, size = bench.large // 2, f"{bench.large:,} messages"

        def find(query: Query) -> list[object]:
            return list(search(session, query, max_age=None).hits)

        bench.figure(f"The first search of {size}, which builds its index", seconds(lambda: find(Query("x"))), "s")
        megabytes = sum(path.stat().st_size for path in session.hub.derived.glob("search-*")) / 1e6
        bench.figure("The size of that index", megabytes, "MB")
        early = clock.stamp(session.index.commit_time(session.index.last_seq // 10))
        targets: dict[str, Callable[[], list[object]]] = {
            "Search for a ticket number": partial(find, Query(f"ABC-{middle}")),
            "Search for three words that most messages hold": partial(find, Query("schema migration review")),
            "The same from one team, long ago": partial(find, Query("schema migration review", TEAMS[3], until=early)),
            "List read and unread mail": lambda: list(
                ListMail(include_read=True, max_age=None).perform(session).value.messages
            ),
            "List sent mail": lambda: list(ListMail(sent=True, max_age=None).perform(session).value.messages),
            "Show a thread": lambda: list(
                ShowThread(reference=ids.derived_id(str(middle)), max_age=None).perform(session).value.messages
            ),
        }
        for work, action in targets.items():
            assert action(), work
            bench.figure(f"{work}, at {size}", 1000 * medians(action)[0], "ms", at_most=50)
        for work, other in (("Who", ListRoster(max_age=None)), ("Resume", ShowResume(max_age=None))):
            bench.figure(f"{work}, at {size}", 1000 * medians(partial(other.perform, session))[0], "ms")
