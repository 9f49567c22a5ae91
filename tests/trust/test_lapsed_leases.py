import time
from unittest import mock

import pytest


def notices(agent):
    return [(notice["kind"], notice["text"]) for notice in agent.json("mail", "check").get("notices", [])]


@pytest.mark.slow
def test_whoever_lets_a_lease_lapse_is_told_once_that_another_took_it(world):
    ana, bo = (world.agent(team, team, repository=True) for team in ("ana", "bo"))
    for agent in (ana, bo):
        agent.env["AIM_PROJECT"] = "shop"
    ana.aim("reserve", "db/**", "docs/**", "web/**", "--ttl", "1m")
    ana.aim("release", "web/**")
    now = time.time
    with mock.patch("time.time", lambda: now() + 600):
        assert notices(ana) == []
        bo.aim("reserve", "db/schema.sql", "web/**")
        ((kind, text),) = notices(ana)
        assert (kind, "'db/**'" in text, "bo then reserved" in text) == ("lease_taken", True, True)
        assert notices(ana) == notices(bo) == []
