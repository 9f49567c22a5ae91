"""A large batch through the library, against `git fast-import` and a push."""

from benchmarks.harness import Bench, medians
from chalkboard import Draft, PostOffice
from chalkboard.base import clock, ids
from chalkboard.format import message
from tests.support.world import git


def run(bench: Bench) -> None:
    size = 100 if bench.quick else 1000
    with bench.world() as world, bench.world() as its_own:
        its_own.agent("backend")
        clone = its_own.root / "importer.git"
        git(its_own.root, "clone", "-q", "--bare", its_own.hub, clone)
        world.agent("backend", "other")
        agent = world.agent("frontend")

        def ours() -> None:
            with agent.active(), PostOffice() as office:
                results = office.send_many([Draft("backend", ids.new_id(), ids.new_id()) for _ in range(size)])
            assert {sent.status for sent in results} == {"sent"}

        def fast_import() -> None:
            stream = ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
            for _ in range(size):
                name = ids.new_id()
                text = message.serialize({"id": name, "from": "a", "subject": name, "date": clock.stamp()}, name)
                stream.append(f"commit refs/heads/main\ncommitter a <a@b.invalid> 1 +0000\ndata 12\n{name}\n")
                stream.append(
                    f"M 100644 inline inbox/backend/20260101_000000_{name}_{name}.md\ndata {len(text)}\n{text}\n"
                )
            git(clone, "fast-import", "--quiet", input="".join(stream).encode())
            git(clone, "push", "-q", "origin", "main")

        bench.ratio(f"{size:,} messages in one library batch", *medians(ours, fast_import, rounds=2), at_most=1.5)
