"""One agent: a long-lived process that runs the real command line in process, until it is told to stop or is killed."""

import json
import os
import random
import sys
import time
from pathlib import Path

from aim_cli import boundary
from chalkboard import ChalkboardError, Draft, PostOffice, TryLater
from tests.soak import journal

_PATTERNS = ("src/{}", "src/{}/*.py", "src/{}/main.py", "src/{}/notes.md")


def aim(*words, **facts):
    journal.note(began=words, **facts)
    status = boundary.run([*words, "--json"])
    journal.note(exit=status)
    return status


class Agent:
    def __init__(self, life, name, seed, control, others, think, opens, lease_seconds, areas, shared):
        self.choose = random.Random(f"{seed} {name} {life}")
        self.control, self.others, self.think = Path(control), others, think
        self.lease_seconds, self.areas, self.shared = lease_seconds, areas, shared
        self.opens = opens  # with a ticket and a lease, so that even the shortest run has both
        self.subjects = (f"note {name}-{life}-{number}" for number in range(10**9))
        self.unfinished = self.control / f"unfinished-{name}"

    def run(self):
        habits = {self.send: 70, self.send_with_key: 10, self.burst: 10, self.check: 7, self.ticket: 1}
        habits |= {self.edit: 2} if self.lease_seconds else {}
        supervisor = os.getppid()
        while not (self.control / "stop").exists() and os.getppid() == supervisor:
            if self.unfinished.exists():
                self.retry()
            elif self.opens and not (self.control / "tally-ticket").exists():
                self.ticket()
            elif self.opens and not (self.control / "tally-lease").exists():
                self.edit()
            else:
                self.choose.choices(list(habits), list(habits.values()))[0]()
            time.sleep(self.choose.uniform(0, 2 * self.think))

    def letter(self):
        return journal.letter(self.choose, next(self.subjects), self.others)

    def post(self, letter):
        words = ("mail", "send", ",".join(letter["to"]), letter["subject"], letter["body"])
        if accepted := aim(*words, letters=[letter]) == 0:
            journal.tally(self.control, "mail")
        return accepted

    def send(self):
        self.post(self.letter())

    def send_with_key(self):
        draft = self.unfinished.with_suffix(".new")
        draft.write_text(json.dumps(self.letter()), encoding="utf-8")
        draft.replace(self.unfinished)

    def retry(self):
        """As a careful agent does: the same key again, in this life or the next, until the answer is yes."""
        letter = json.loads(self.unfinished.read_text(encoding="utf-8"))
        words = ("mail", "send", ",".join(letter["to"]), letter["subject"], letter["body"])
        accepted = aim(*words, "--idempotency-key", letter["subject"], letters=[letter]) == 0
        if accepted and self.choose.random() < 0.8:  # sometimes the answer is overlooked
            self.unfinished.unlink()
            journal.tally(self.control, "mail")

    def ticket(self):
        if self.post(self.letter() | {"to": ["human"], "subject": f"[TICKET] {next(self.subjects)}"}):
            journal.tally(self.control, "ticket")

    def burst(self):
        letters = [self.letter() for _ in range(self.choose.randint(2, 30))]
        journal.note(began=["send_many"], letters=letters)
        try:
            with PostOffice() as office:
                sent = office.send_many([Draft(one["to"], one["subject"], one["body"]) for one in letters])
        except (ChalkboardError, OSError) as error:
            print(json.dumps({"error": {"code": getattr(error, "code", "os"), "cause": str(error)}}))
            journal.note(exit=int(TryLater.ending if isinstance(error, OSError) else error.ending))
        else:
            print(json.dumps({"sent": [one.as_json() for one in sent]}))
            journal.note(exit=0)
            journal.tally(self.control, "mail", len(sent))

    def check(self):
        aim("mail", "check")

    def edit(self):
        pattern = self.choose.choice(_PATTERNS).format(self.choose.randrange(self.areas))
        if aim("reserve", pattern, "--ttl", str(self.lease_seconds), *["--shared"] * self.shared):
            return
        journal.tally(self.control, "lease")
        time.sleep(self.choose.uniform(0, self.lease_seconds / 5))
        if self.choose.random() < 0.2:
            aim("renew")
        if self.choose.random() < 0.7:  # the rest are left to expire
            aim("release")


if __name__ == "__main__":
    if sys.argv[1] == "once":
        for command in json.loads(sys.argv[2]):
            aim(*command)
    else:
        Agent(int(os.environ["SOAK_LIFE"]), **json.loads(sys.argv[1])).run()
