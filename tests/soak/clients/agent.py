"""One agent: a long-lived process that mails, takes leases and does tasks, until it is told to stop or is killed."""

import json
import os
import random
import sys
import time
from typing import NamedTuple

from tests.soak.clients import doors, journal
from tests.soak.control import Control

_PATTERNS = ("src/{}", "src/{}/*.py", "src/{}/main.py", "src/{}/notes.md")
_RACER_THINKS = 8  # times as long as an agent on its shift


class Orders(NamedTuple):
    name: str
    seed: int
    control: str
    agents: list[str]
    guests: list[str]  # they get no batches
    think: float
    shift: tuple[int, int, float]  # which of how many, and how long each lasts
    quotas: dict[str, int]
    batch: int
    lease_seconds: int  # 0 on a machine whose clock is too wrong for leases
    areas: int
    shared: bool = False
    has_daemon: bool = False


class Agent:
    def __init__(self, orders):
        life = os.environ["SOAK_LIFE"]
        self.orders, self.name, self.control = orders, orders.name, Control(orders.control)
        self.choose = random.Random(f"{orders.seed} {self.name} {life}")
        self.others = [name for name in orders.agents if name != self.name]
        self.serials = (f"{self.name}-{life}-{number}" for number in range(10**9))
        self.may_hold_tasks = life != "1"
        self.seat, self.is_racing = None, False
        self.due = {self.check: 0, self.write: 0}

    def aim(self, *words, **facts):
        return doors.aim(*words, as_process=self.orders.has_daemon and self.choose.random() < 0.7, **facts)

    def rest(self):
        """Machines take shifts, or lost races would use up the processors. One agent at a time races them anyway."""
        mine, shifts, seconds = self.orders.shift
        if self.seat:
            time.sleep(self.is_racing * _RACER_THINKS * self.orders.think)
            self.seat.close()
        self.seat = None
        while not (self.seat or self.control.is_stopped()):
            time.sleep(self.choose.uniform(0, 2 * self.orders.think))
            self.is_racing = time.monotonic() // seconds % shifts != mine
            if self.control.is_lull():
                continue
            if self.is_racing:
                self.seat = self.choose.random() < 0.1 and self.control.seat("racer")
            elif all(self.control.is_free(other) for other in range(shifts) if other != mine):
                self.seat = self.control.seat(mine, shared=True)

    def habits(self):
        """What has a quota is done until that is met, and the rest about once a round."""
        wanted = {kind for kind, quota in self.orders.quotas.items() if self.control.count(kind) < quota}
        habits = {"mail": self.burst} if not self.is_racing and self.control.is_free("batch") else {}
        habits |= {"lease": self.edit, "claim": self.work} if self.orders.lease_seconds else {}
        due = [habit for habit, when in self.due.items() if when <= time.monotonic()]
        return due + [habit for kind, habit in habits.items() if kind in wanted]

    def step(self):
        if self.control.kept(f"letter-{self.name}"):
            self.retry()
        elif self.may_hold_tasks and self.choose.random() < 0.5:
            self.resume()
        elif habits := self.habits():
            if (habit := self.choose.choice(habits)) in self.due:
                _, shifts, seconds = self.orders.shift
                self.due[habit] = time.monotonic() + self.choose.uniform(0.5, 1.5) * shifts * seconds
            habit()

    def run(self):
        self.rest()
        while not self.control.is_stopped():
            self.step()
            self.rest()

    def letter(self):
        return journal.letter(self.choose, f"note {next(self.serials)}", [*self.others, *self.orders.guests])

    def post(self, letter, *options):
        words = ("mail", "send", ",".join(letter["to"]), letter["subject"], letter["body"], *options)
        return self.aim(*words, letters=[letter])

    def write(self):
        self.choose.choices([self.send, self.send_with_key, self.withdraw, self.ticket], [16, 4, 1, 1])[0]()

    def send(self):
        if self.post(self.letter(), *self.choose.choice(((), ("--no-ack",)))):
            self.control.tally("mail")

    def send_with_key(self):
        self.control.keep(f"letter-{self.name}", self.letter())

    def retry(self):
        """As a careful agent does: the same key again, in this life or the next, until the answer is yes."""
        letter = self.control.kept(f"letter-{self.name}")
        sent = self.post(letter, "--idempotency-key", letter["subject"])
        if sent and self.choose.random() < 0.8:  # sometimes the answer is overlooked
            self.control.keep(f"letter-{self.name}", None)
            self.control.tally("mail")

    def ticket(self):
        if self.post(self.letter() | {"to": ["human"], "subject": f"[TICKET] {next(self.serials)}"}):
            self.control.tally("ticket")

    def withdraw(self):
        if sent := self.post(journal.letter(self.choose, f"note {next(self.serials)}", self.others)):
            self.rest()
            self.aim("mail", "withdraw", sent.result["id"])

    def burst(self):
        if not (seat := self.control.seat("batch")):
            return
        size = self.choose.randint(2, self.orders.batch)
        subjects = (f"note {next(self.serials)}" for _ in range(size))
        letters = [journal.letter(self.choose, subject, self.others, (1,) * 30 + (2, 3)) for subject in subjects]
        with seat:
            self.control.tally("mail", doors.send_many(letters))

    def check(self, **facts):
        checked = self.aim("mail", "check", *self.choose.choice([("--limit", "5000")] * 4 + [()]), **facts)
        owed = [mail["id"] for mail in checked.result.get("messages", ()) if mail.get("receipt_owed")]
        if checked and owed:
            self.aim("mail", "ack", *owed)

    def pattern(self):
        return self.choose.choice(_PATTERNS).format(self.choose.randrange(self.orders.areas))

    def edit(self):
        terms = ("--ttl", str(self.orders.lease_seconds), *["--shared"] * self.orders.shared)
        if not self.aim("reserve", self.pattern(), *terms):
            return
        self.control.tally("lease")
        self.rest()
        if self.choose.random() < 0.1:
            self.aim("renew")
        if self.choose.random() < 0.6:  # the rest go with the next release, or expire
            self.aim("release")

    def work(self):
        claimed = self.aim("task", "claim")
        if claimed:
            self.control.tally("claim")
            self.rest()
            self.end(claimed.result["key"])
        elif claimed.code == "none_ready":
            self.plan()

    def end(self, key):
        ended = self.aim("task", self.choose.choice(["done"] * 9 + ["drop"]), key)
        self.may_hold_tasks |= not ended or ended.result["status"] == "queued"

    def resume(self):
        if listed := self.aim("task", "list", "--limit", "200"):
            self.may_hold_tasks = False
            for task in listed.result["tasks"]:
                if task["owner"] == self.name and task["state"] != "done":
                    self.end(task["key"])

    def plan(self):
        keys = [next(self.serials) for _ in range(self.choose.randint(3, 20))]
        tasks = [{"key": key, "title": f"Work on {key}", "files": [self.pattern()]} for key in keys]
        for number, task in enumerate(tasks):
            task["after"] = self.choose.sample(keys[:number], min(number, self.choose.choice((0, 0, 1, 2))))
        path = self.control.folder / f"plan-{self.name}.yaml"
        path.write_text(json.dumps({"tasks": tasks}), encoding="utf-8")
        self.aim("task", "plan", str(path), tasks=keys)


if __name__ == "__main__":
    Agent(Orders(**json.loads(sys.argv[1]))).run()
