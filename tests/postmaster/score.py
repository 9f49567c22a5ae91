"""Scoring labelled traffic with the real moderator: `python -m tests.postmaster.score FILE`.

FILE is a JSON list of {name, label, messages: [{from, to, subject, body, reply_to, seconds}]}, or is written like
labelled/development.txt. `label` is loop or healthy, `reply_to` a message's index, and `seconds` counts from the start.

Each JSON file in labelled/ was written and labelled by a model that had not seen the rules. They have since been tuned
to all but fresh.json.
"""

import json
import re
import sys
import tempfile
import time
from itertools import accumulate, chain
from pathlib import Path

from chalkboard.base import ids
from tests.postmaster.post import Post, id_of, letter
from tests.support.world import World

LABELLED = Path(__file__).with_name("labelled")


def load(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        return json.loads(text)
    return [_pattern(*block.splitlines()) for block in text.split("\n\n") if not block.startswith("#")]


def _pattern(heading, *lines):
    (label, name, gap), messages, sender, to = heading.split(), [], "", ""
    for line in lines:
        route, subject, body = re.fullmatch(r"(\S+)(?: \[(.*?)\])? ?(.*)", line).groups()
        sender, to = {"+": (sender, to), "-": (to, sender)}.get(route) or route.split(">")
        mine = [
            n for n, mail in enumerate(messages) if sender in mail["to"] and subject in (None, f"Re: {mail['topic']}")
        ]
        parent = (mine or [len(messages) - 1])[-1] if not subject or subject.startswith("Re: ") else None
        topic = subject if parent is None else messages[parent]["topic"]
        mail = {"from": sender, "to": to.split(","), "subject": subject or f"Re: {topic}", "topic": topic, "body": body}
        messages.append(mail | {"reply_to": parent, "seconds": int(gap) * len(messages)})
    return {"name": name, "label": label, "messages": messages}


def recipients(mail):
    return [name.strip() for name in mail["to"].split(",")] if isinstance(mail["to"], str) else mail["to"]


def _letters(pattern, prefix):
    """Each pattern has teams of its own, so that one hub can carry them all."""
    messages, sent, now = pattern["messages"], [], int(time.time()) + 0.5
    # They come in one commit, so no two may share a second.
    times = list(accumulate((mail["seconds"] for mail in messages), lambda last, this: max(last + 1, this)))
    for mail, seconds in zip(messages, times, strict=True):
        header, parent = {"id": ids.new_id()}, mail.get("reply_to")
        if parent is not None:
            header |= {"in_reply_to": sent[parent]["id"], "thread": sent[parent].get("thread", sent[parent]["id"])}
        sent.append(header)
        sender, *to = (name if name == "human" else prefix + name for name in (mail["from"], *recipients(mail)))
        route = sender, ",".join(to)
        yield letter(*route, mail["subject"], mail["body"], ago=times[-1] - seconds + time.time() - now, **header)


def held_in(world, patterns):
    """For each pattern, the positions of the messages that one sweep takes out of an inbox."""
    post = Post(world)
    sent = {pattern["name"]: [*_letters(pattern, f"p{n}#")] for n, pattern in enumerate(patterns)}
    post.drop(*chain(*sent.values()))
    post.sweep()
    held = post.held()
    return {name: [n for n, each in enumerate(mail) if id_of(each) in held] for name, mail in sent.items()}


def mistakes(patterns, held):
    """The loops that were missed, and the healthy patterns that were held."""
    wrong = [pattern for pattern in patterns if bool(held[pattern["name"]]) != (pattern["label"] == "loop")]
    return tuple({pattern["name"] for pattern in wrong if pattern["label"] == label} for label in ("loop", "healthy"))


def main(path):
    patterns = load(Path(path))
    with tempfile.TemporaryDirectory() as folder, World(Path(folder)) as world:
        held = held_in(world, patterns)
    missed, wronged = mistakes(patterns, held)
    loops = sum(pattern["label"] == "loop" for pattern in patterns)
    print(f"loops: {loops - len(missed)} of {loops} caught; healthy: {len(wronged)} of {len(patterns) - loops} held")
    for name in sorted(missed):
        print(f"missed: {name}")
    for name in sorted(wronged):
        print(f"wrongly held: {name}, messages {held[name]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
