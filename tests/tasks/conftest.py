import pytest


@pytest.fixture
def crew(world):
    """A lead and two workers, each on a machine of its own, in one project."""
    agents = [world.agent(team, team, repository=True) for team in ("lead", "w1", "w2")]
    for agent in agents:
        agent.env = agent.env | {"AIM_PROJECT": "shop"}
    return agents
