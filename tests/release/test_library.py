"""A program written for a release's `chalkboard.__all__` runs today."""

import json
import sys

from tests.release import surface
from tests.release.shapes import shape
from tests.support.release import join

PROGRAM = """
import json
from chalkboard import Draft, PostOffice, Refused

mail = []
with PostOffice() as office:
    sent = [office.send(Draft("backend", "One", "Text")), *office.send_many([Draft(["backend"], "Two", "Text")])]
    office.flush()
    try:
        office.send(Draft("nobody", "Lost"))
    except Refused as error:
        refusal = {name: getattr(error, name) for name in ("cause", "hint", "code", "details")}
    left = office.check(mail.extend)
results = [[each._asdict(), each.as_json()] for each in sent + mail]
print(json.dumps({"results": results, "refusal": refusal, "left": left, "subjects": sorted(m.subject for m in mail)}))
"""


def call_breaks(old, new):
    places = {each["name"]: (place, each) for place, each in enumerate(new)}
    for place, before in enumerate(old):
        now, after = places.pop(before["name"], (None, None))
        if not after:
            yield f"lost {before['name']}"
        elif after["kind"] not in (before["kind"], "POSITIONAL_OR_KEYWORD"):
            yield f"takes {before['name']} in another way"
        elif before["kind"].startswith("POSITIONAL") and now != place:
            yield f"moved {before['name']}"
        elif before["default"] not in (None, after["default"]):
            yield f"changed the default of {before['name']}"
    for name, (_, added) in places.items():
        if added["default"] is None and not added["kind"].startswith("VAR"):
            yield f"newly requires {name}"


def breaks(old, new):
    if not new:
        yield "is gone"
        return
    yield from (f"lost {name}" for part in ("members", "bases", "calls") for name in old[part] if name not in new[part])
    for name in old["calls"].keys() & new["calls"].keys():
        yield from (f"{name} {fault}" for fault in call_breaks(old["calls"][name], new["calls"][name]))


def test_every_name_keeps_its_signatures_fields_and_defaults(release):
    current = surface.api()
    assert "send" in release.api["PostOffice"]["calls"]
    assert [f"{name}: {why}" for name, old in release.api.items() for why in breaks(old, current.get(name))] == []


def test_one_program_gets_the_same_results(world, release):
    backend = join(world, release, "backend")
    old, new = (
        json.loads(each.run(program=[sys.executable, "-c", PROGRAM]).out) for each in (release(backend), backend)
    )
    assert shape(old) - shape(new) == set()
    assert (new["subjects"], new["left"], new["refusal"]["code"]) == (["One", "Two"], 0, old["refusal"]["code"])
