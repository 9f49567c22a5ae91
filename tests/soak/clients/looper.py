"""Agents that have gone wrong and read nothing: a loop for each of the moderator's rules in turn."""

import json
import random
import sys
import time
from itertools import cycle

from tests.soak.clients import doors
from tests.soak.control import Control

TEAM = "ring"
# For each rule: how many take turns, how many messages, and the subject and body of each.
_LOOPS = {
    "repeat": (1, 6, "Status?", "Is it ready? This is try {n}."),
    "rate": (1, 34, "Shard {n}", "Shard {n}"),
    "thanks": (2, 8, "Thanks", "Thank you!"),
    "same_body": (1, 6, "Hello{marks}", "Please look at the build, which has failed again."),
    "cycle": (3, 18, "Step {n}", "Step {n}"),
    "chain": (2, 54, "Step {n}", "Step {n}"),
    "urgent_unread": (1, 1, "The roof is on fire", "Come at once."),
}
RULES = tuple(_LOOPS)


def _parties(rule):
    return [f"{TEAM}#{rule}{number}" for number in range(max(2, _LOOPS[rule][0]))]


ADDRESSES = [address for rule in RULES for address in _parties(rule)]


def play(rule):
    (speakers, length, subject, body), parties = _LOOPS[rule], _parties(rule)
    importance, accepted = "urgent" if rule == "urgent_unread" else "normal", 0
    for n in range(length):
        words = {"n": n + 1, "marks": "!" * n}
        letter = {"to": [parties[(n % speakers + 1) % len(parties)]]}
        letter |= {"subject": subject.format(**words), "body": body.format(**words)}
        accepted += doors.send_many(
            [letter], client=parties[n % speakers], unique=False, create=True, importance=importance
        )
    return accepted == length


def run(seed, control, think):
    choose, control = random.Random(f"{seed} {TEAM}"), Control(control)
    for rule in cycle(RULES):
        until = time.monotonic() + choose.uniform(0, 2 * think)
        if play(rule):
            control.tally("loop")
        while time.monotonic() < until or control.is_lull() or control.is_stopped():
            if control.is_stopped():
                return
            time.sleep(0.2)


if __name__ == "__main__":
    run(**json.loads(sys.argv[1]))
