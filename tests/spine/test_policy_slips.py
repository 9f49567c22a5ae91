"""A slip in chalkboard.yaml stops no mail."""

from chalkboard.rules import hub_policy

SLIPS = [
    "format: 1\n  push_budget 2\n",
    "format:\n",
    "format: one\n",
    "format: [1]\n",
    "format:\n  push_budget: 2\n",
    "format: 1\nrequires:\n  push_budget 2\n",
    "format: 1\n  push_budget: 2\n",
]


def test_the_last_good_policy_stays_in_force_and_doctor_names_the_slip(world, backend):
    backend.aim("hub", "policy", "push_budget", "7")
    for number, slip in enumerate(SLIPS):
        world.commit({"chalkboard.yaml": slip})
        assert "last good version" in backend.aim("doctor", status=1).out, slip
        backend.send("backend", f"Slip {number}", "--no-ack")
        assert hub_policy.current(backend.session().index)["push_budget"] == "7"
    assert len(backend.check()) == len(SLIPS)


def test_setting_a_key_mends_a_slip_under_format(world, backend):
    world.commit({"chalkboard.yaml": SLIPS[0]})
    backend.aim("hub", "policy", "push_budget", "2")
    assert world.read("chalkboard.yaml").startswith('format: "1"\n')
    backend.aim("doctor")
