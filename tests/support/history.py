"""A long past for a hub, written with `git fast-import`: signed mail, read and acknowledged, as clients write it."""

import random
import time
from collections import deque

from chalkboard.base import clock, ids
from chalkboard.format import documents, layout, message
from chalkboard.session import signing
from tests.support.world import git

_WORDS = """schema migration review deploy cache index export parser timeout retry queue branch release test flaky
    auth token budget latency rollback config handler router worker payload fixture coverage lint build docs""".split()  # noqa: SIM905
SECONDS_APART = 8.64  # 10,000 a day


def _commit(actor, when, subject, operation):
    text = f"{subject}\n\nChalkboard-Operation: {operation}\n"
    return f"commit refs/heads/main\ncommitter {actor} <a@b.invalid> {int(when)} +0000\ndata {len(text)}\n{text}"


def _file(path, text):
    return f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


class Past:
    """`total` messages among `agents`, the last sent just now, in threads of five. Each takes three commits."""

    def __init__(self, world, agents, total):
        self.world, self.ids = world, []
        self._keys = {agent.team: signing.key_for(agent.session()) for agent in agents}
        self._began, self._chance = time.time() - (total + 1) * SECONDS_APART, random.Random(1)
        self._in_tree = deque()

    def add(self, messages, keeping=None):
        """With `keeping`, every hundredth message is followed by a prune, as a policy would have it."""
        stream = ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
        for _ in range(messages):
            stream += self._message(len(self.ids))
            if keeping and len(self._in_tree) >= keeping + 100:
                stream.append(_commit("postmaster", self._when, "Prune: 100 read messages", f"prune-{len(self.ids)}"))
                stream += [f"D {path}\n" for _ in range(100) for path in self._in_tree.popleft()]
        git(self.world.hub, "fast-import", "--quiet", input="".join(stream).encode())

    def _message(self, number):
        chance, message_id = self._chance, ids.derived_id(str(number))
        if opens := number % 5 == 0:
            self._pair, self._thread = chance.sample(sorted(self._keys), 2), message_id
            self._topic = " ".join(chance.sample(_WORDS, 4))
        sender, recipient = self._pair[:: -1 if number % 5 % 2 else 1]
        self._when = when = self._began + number * SECONDS_APART
        subject, date = self._topic if opens else f"Re: {self._topic}", clock.stamp(when)
        header = {"id": message_id, "from": sender, "to": [recipient], "subject": subject, "date": date, "ack": True}
        header |= {} if opens else {"thread": self._thread, "in_reply_to": self.ids[-1]}
        text = message.serialize(header, f"Task ABC-{number}: {' '.join(chance.choices(_WORDS, k=50))}.\n")
        name, event_id = layout.message_name(date, subject, message_id), ids.derived_id(f"receipt {number}")
        archived = f"inbox/{recipient}/archive/{layout.day_shards(date)}/{name}"
        receipt = {"id": event_id, "kind": "receipt", "actor": recipient, "target": message_id, "date": date}
        event = layout.event_path(date, event_id)
        self.ids.append(message_id)
        self._in_tree.append((archived, event))
        yield _commit(sender, when, f"Mail: {sender} -> {recipient}: {subject}", message_id)
        yield _file(f"inbox/{recipient}/{name}", signing.signed(text, self._keys[sender]))
        yield _commit(recipient, when, f"Read: {recipient}: 1 message", f"read-{number}")
        yield f"R inbox/{recipient}/{name} {archived}\n"
        yield _commit(recipient, when, f"Receipt: {recipient} -> {sender}: {subject}", event_id)
        yield _file(event, signing.signed(documents.dump(receipt | {"recipient": sender}), self._keys[recipient]))
