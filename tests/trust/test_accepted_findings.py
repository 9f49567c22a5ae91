import pytest

from chalkboard.base import clock, ids
from chalkboard.format import layout
from tests.trust.tools import audit, document, key_of, path_of


def acceptance(actor, commit, key):
    fields = {"id": ids.new_id(), "kind": "finding_accepted", "actor": actor, "target": commit, "date": clock.stamp()}
    return document(layout.event_path(fields["date"], fields["id"]), fields, key)


@pytest.mark.slow
def test_only_an_owner_accepts_a_finding_and_later_tampering_still_fails(world, backend, frontend):
    first, second = (path_of(world, backend.send("frontend", subject)) for subject in ("One", "Two"))
    world.commit({first: None})
    tidied = world.tip()
    assert "hub accept" in frontend.aim("doctor", "--audit", status=1).out
    assert "owner" in frontend.aim("hub", "accept", tidied[:10], status=1).err
    world.commit(acceptance("frontend", tidied, key_of(frontend)))
    assert len(audit(frontend)) == 1
    backend.aim("hub", "accept", world.tip(), status=1)

    assert backend.json("hub", "accept", tidied[:10]) == {"accepted": [tidied]}
    tip = world.tip()
    backend.aim("hub", "accept", tidied)
    assert world.tip() == tip
    assert "1 finding accepted" in world.agent("docs", "three").aim("doctor", "--audit").out

    world.commit({second: None})
    later = world.tip()
    world.commit(acceptance("backend", later, key_of(frontend)))
    assert later[:10] in frontend.aim("doctor", "--audit", status=1).out
