"""Every command line that a release accepts is accepted today."""

import math

from tests.release import surface

INTERNAL = {("aim mail check", "--shown"), ("aim mail check", "--told")}


def narrowings(old, new):
    if not new:
        yield "is gone"
        return
    yield from (f"changed its {key}" for key in ("arity", "takes_value") if old[key] != new[key])
    yield from (f"lost {key}" for key in ("repeats", "value_is_optional") if old[key] and not new[key])
    if new["required"] and not old["required"]:
        yield "became required"
    if new["choices"] and not (old["choices"] and set(old["choices"]) <= set(new["choices"])):
        yield "lost choices"
    (old_low, old_high), (low, high) = bounds(*old["range"]), bounds(*new["range"])
    if low > old_low or high < old_high:
        yield "has a narrower range"


def bounds(low, high):
    return -math.inf if low is None else low, math.inf if high is None else high


def breaks(name, old, new):
    if not new:
        yield "is gone"
        return
    # Arguments go by position; their names never reach a user.
    before, after = (each["options"] | dict(enumerate(each["arguments"], 1)) for each in (old, new))
    for key, parameter in before.items():
        if (name, key) not in INTERNAL:
            yield from (f"{key} {fault}" for fault in narrowings(parameter, after.get(key)))
    yield from (f"{key} is new and required" for key in after.keys() - before.keys() if after[key]["required"])


def test_every_command_argument_and_option_is_still_accepted(release):
    current = surface.commands()
    assert "--body-file" in release.commands["aim mail send"]["options"]
    faults = [
        f"{name}: {why}" for name, old in release.commands.items() for why in breaks(name, old, current.get(name))
    ]
    assert faults == []
