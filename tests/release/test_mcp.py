"""A release's MCP tools, resources and prompt are offered today, and answer with the same keys."""

import json
from types import SimpleNamespace

import pytest

from tests.hosts.mcp_client import call, over_stdio
from tests.release.shapes import lost
from tests.support.release import join, today
from tests.support.world import World

WORDING = ("title", "description")


async def use_everything(client, question):
    steps = []

    async def use(tool, **arguments):
        steps.append((tool, await call(client, tool, **arguments)))
        return steps[-1][1]

    await use("reserve", patterns=["a.py"], reason="Editing")
    sent = await use("send", to=["frontend"], subject="Orders", body="Text", thread="bd-1")
    await use("start", task="Orders")
    await use("inbox")
    await use("wait", seconds=0)
    await use("search", text="Question", excerpts=True)
    await use("who")
    await use("who", holds="a.py")
    for name in ("inbox", "roster", "leases", "thread/bd-1"):
        steps.append((name, json.loads((await client.read_resource(f"chalkboard://{name}")).contents[0].text)))
    await use("read")
    await use("read", id=question)
    await use("read", id=question, thread=True)
    await use("ack", ids=[question], note="Seen")
    await use("reply", id=question, body="Answer")
    await use("withdraw", id=sent["id"])
    await use("release")
    await use("send", to=["fronted"], subject="Typo", fails=True)
    assert "frontend" in (await client.get_prompt("handoff", {"to": "frontend", "task": "x"})).messages[0].content.text
    return steps


async def visit(folder, version):
    folder.mkdir()
    with World(folder) as world:
        backend, frontend = (version(join(world, version, team, repository=True)) for team in ("backend", "frontend"))
        async with over_stdio(backend) as client:
            resources = (await client.list_resources()).resources
            templates = (await client.list_resource_templates()).resource_templates
            return SimpleNamespace(
                tools={tool.name: tool.input_schema for tool in (await client.list_tools()).tools},
                prompts={prompt.name: as_schema(prompt) for prompt in (await client.list_prompts()).prompts},
                resources={str(each.uri) for each in resources} | {each.uri_template for each in templates},
                steps=await use_everything(client, frontend.send("backend", "Question", "Text")),
            )


def as_schema(prompt):
    required = [each.name for each in prompt.arguments if each.required]
    return {"properties": {each.name: {} for each in prompt.arguments}, "required": required}


def still_allows(key, old, new):
    if key == "enum":
        return new is None or set(old) <= set(new)
    if key in ("minimum", "maximum"):
        return new is None or (new <= old if key == "minimum" else new >= old)
    return key in WORDING or new == old


def breaks(released, current):
    for name, old in released.items():
        new = current.get(name, {"properties": {}})
        for argument, before in old["properties"].items():
            if (after := new["properties"].get(argument)) is None:
                yield f"{name} lost {argument}"
            else:
                changed = [key for key in before if not still_allows(key, before[key], after.get(key))]
                yield from (f"{name}: {argument} changed its {key}" for key in changed)
        yield from (f"{name} newly requires {each}" for each in {*new.get("required", ())} - {*old.get("required", ())})


@pytest.mark.anyio
async def test_tools_resources_and_prompts_keep_their_arguments_and_keys(release, tmp_path):
    old, new = await visit(tmp_path / "old", release), await visit(tmp_path / "new", today)
    assert [*breaks(old.tools, new.tools), *breaks(old.prompts, new.prompts)] == []
    assert old.resources - new.resources == set()
    assert lost(old.steps, new.steps) == []
    assert old.tools.keys() - {step for step, _ in old.steps} == set()


def test_the_http_server_announces_itself_with_the_same_keys_and_keeps_its_token(world, release):
    backend, answers = join(world, release, "backend"), []
    for agent in (release(backend), backend):
        process = agent.start("mcp", "--http", 0, "--json")
        served = json.loads(process.stdout.readline())
        process.kill()
        with open(served["token_file"]) as file:
            answers.append((served, file.read()))
    (old, old_token), (new, token) = answers
    assert lost([("mcp", old)], [("mcp", new)]) == []
    assert (token, new["url"].rpartition("/")[2]) == (old_token, old["url"].rpartition("/")[2])
