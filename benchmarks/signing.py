"""What a signature costs the sender and the reader."""

from benchmarks.harness import Bench, medians
from benchmarks.send import send
from chalkboard.format import sshsig
from chalkboard.mail import mailbox
from chalkboard.rules import verdicts
from chalkboard.rules.verdicts import Trust


def run(bench: Bench) -> None:
    rounds = 3 if bench.quick else 61
    with bench.world() as signed_world, bench.world() as unsigned_world:
        reader = signed_world.agent("backend", "other")
        unsigned_world.agent("backend", "other")
        # A team that has never run init has no key, so its sends load no cryptography.
        signer, keyless = signed_world.agent("frontend"), unsigned_world.agent("frontend", init=False)
        times = medians(lambda: send(signer), lambda: send(keyless), rounds=rounds)
        bench.ratio("A signed send, against an unsigned one", *times, at_most=1.15)

        session = reader.session()
        session.hub.sync()
        copies = mailbox.unread(session)

        def verify() -> None:
            sshsig.signer.cache_clear()
            assert all(verdicts.of(session.index, copy).trust == Trust.VERIFIED for copy in copies)

        bench.figure("Verifying one message", medians(verify)[0] / len(copies) * 1000, "ms")
