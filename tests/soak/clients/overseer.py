"""The hub's owner: it pauses agents, takes work from them, releases held mail and invites new machines."""

import json
import sys
import time
from itertools import cycle

from tests.soak.clients import doors
from tests.soak.clients.agent import Agent, Orders


class Overseer(Agent):
    def rest(self):
        until = time.monotonic() + self.choose.uniform(0, 2 * self.orders.think)
        while (time.monotonic() < until or self.control.is_lull()) and not self.control.is_stopped():
            time.sleep(0.1)

    def run(self):
        duties = [self.invite, self.release, self.take_over, self.cancel, self.check, self.prune]
        for duty in cycle(self.choose.sample(duties, len(duties))):
            self.lift()
            if self.control.is_stopped():
                return
            if not self.control.count("pause") or self.choose.random() < 0.4:
                self.pause()
                self.lift()
            duty()
            self.rest()

    def aim(self, *words, **facts):
        return doors.aim(*words, **facts)

    def pause(self):
        """A client with only Git takes no notice of a pause, so its mail is withheld."""
        target = self.choose.choice(["all", *self.orders.guests, *self.choose.choices(self.others, k=6)])
        self.control.keep("pause", target)
        if self.aim("pause", target, "--reason", "To see what you do"):
            self.control.tally("pause")
        if target == "all":
            time.sleep(self.orders.think / 3)
        else:
            self.rest()

    def lift(self):
        while (target := self.control.kept("pause")) and not self.control.is_orphaned():
            if self.aim("pause", target, "--undo").status != 75:
                self.control.keep("pause", None)
            else:
                time.sleep(1)

    def invite(self):
        if invited := self.aim("hub", "invite"):
            self.control.keep("invitation", invited.result["invitation"])

    def release(self):
        self.aim("postmaster", "release", "--all")

    def open_tasks(self, state):
        tasks = self.aim("task", "list", "--limit", "200").result.get("tasks", ())
        return [task for task in tasks if task["state"] == state]

    def take_over(self):
        if owners := [task["owner"] for task in self.open_tasks("doing") if task["owner"] != self.name]:
            self.aim("task", "takeover", self.choose.choice(owners), "--reason", "Too slow")
        self.resume()
        self.aim("release")

    def cancel(self):
        if ready := self.open_tasks("ready"):
            self.aim("task", "cancel", self.choose.choice(ready)["key"])

    def prune(self):
        self.aim("postmaster", "prune", "--older-than", f"{round(30 * self.orders.think)}s")


if __name__ == "__main__":
    Overseer(Orders(**json.loads(sys.argv[1]))).run()
