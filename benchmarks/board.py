"""The board's pages on a large hub, against the same pages on a hub of 1,000 messages."""

from contextlib import ExitStack
from functools import partial

from benchmarks.harness import Bench, medians
from chalkboard.base import ids
from chalkboard.mail import search
from chalkboard.reports import overview
from tests.board.client import Client

_PAGES = {
    "first screen": ("", {}),
    "list of threads": ("mail", {}),
    "thread": ("thread", {"at": ids.derived_id("500")}),
    "tasks": ("tasks", {}),
    "teams": ("teams", {}),
    "history": ("history", {}),
    "search for a rare word": ("search", {"q": "ABC-500"}),
    "search for a word in most mail": ("search", {"q": "schema"}),
}
_A_YEAR = 365 * 86400


def run(bench: Bench) -> None:
    with ExitStack() as stack:
        boards = []
        for messages in (bench.large, 1_000):
            world = stack.enter_context(bench.world(messages))
            boards.append(Client(world, world.agent("lead").session()))
        for board in boards:
            search.search(board.session, search.Query("index"), max_age=None)  # the first one builds the index
        for name, (page, query) in _PAGES.items():
            times = medians(*(partial(board.get, page, **query) for board in boards), rounds=5 if bench.quick else 21)
            bench.ratio(f"Board, {name}: {bench.large:,} messages against 1,000", *times, at_most=2)
        times = medians(*(partial(board.get, "mail", address="team07") for board in boards))
        bench.ratio("Board, one team's threads, which fill only half a page on the smaller hub", *times)
        # This one grows with the mail in the period that a person picks, so here the period takes in all of it.
        times = medians(*(partial(overview.traffic, board.session.index, _A_YEAR, 36) for board in boards), rounds=5)
        bench.ratio("Board, counting who writes to whom over all of that mail", *times)
