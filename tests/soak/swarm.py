"""One run: set the swarm up, let it work under faults, end the faults, and collect the evidence."""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

from tests.soak import plain_git
from tests.soak.machines import Client, Machine
from tests.soak.proxy import Proxy
from tests.support.gitea import Gitea

# In shares of the skew that leases are promised to tolerate, so that no two differ by all of it.
_SMALL_SKEWS = (0, 0.9, 0.3, 0.6, 0.1, 0.8)
_WILD_SKEWS = (26 * 3600, -3 * 3600)  # these machines take no leases
_FAULTS = {"kill agent": 50, "kill daemon": 12, "kill postmaster": 8, "storm": 10, "full disk": 16, "restart hub": 3}
_PATIENCE = 300


class Plan(NamedTuple):
    seed: int = 1
    agents: int = 32
    machines: int = 8
    messages: int = 10_000
    seconds: float = 1500  # the work ends then, even if too few messages were sent
    fault_seconds: float = 4  # the mean time between faults
    think_seconds: float = 3  # the mean time between an agent's commands
    lease_seconds: int = 60
    all_hooks: bool = False  # with all of Gitea's hooks, a push costs the hub three times as much


class _Host(Gitea):
    def _invocation(self, *arguments):
        """Linux shares the processors out by session, and in ours the hub would get a fortieth."""
        return super()._invocation(*arguments) | {"start_new_session": True}

    def lighten(self):
        """Each hook starts Gitea's whole program. These two guard pull requests and feed web pages, unused here."""
        for hook in ("update", "post-receive"):
            (self.folder / f"data/gitea-repositories/{self.admin}/hub.git/hooks" / hook).unlink()


class Swarm:
    def __init__(self, plan, root, say=lambda text: None):
        self.plan, self.root, self.say = plan, root, say
        self.choose, self.faults = random.Random(plan.seed), Counter()
        self.evidence, self.control = root / "evidence", root / "control"
        self.outputs = self.evidence / "outputs"
        self.cleanup = ExitStack()

    def run(self):
        """Leaves `self.evidence` for the checker."""
        with self.cleanup:
            self._build()
            self._join()
            self._work()
            self._settle()
            self._collect()

    def _client(self, name, machine, folder=None):
        client = Client(name, machine, folder or machine.workspace(name), self.outputs)
        self.cleanup.callback(client.kill)
        return client

    def _build(self):
        plan = self.plan
        self.outputs.mkdir(parents=True)
        self.control.mkdir()
        self.gitea = self.cleanup.enter_context(_Host())
        self.gitea.create_user("oncall")
        self.direct_url = self.gitea.create_repository("hub", private=False, collaborators=["oncall"])
        self.proxy = self.cleanup.enter_context(Proxy(self.gitea.port, plan.seed))
        self.url = self.direct_url.replace(f":{self.gitea.port}/", f":{self.proxy.port}/")
        environment = {"AIM_HUB": self.url, "AIM_PROJECT": "shop", "TMPDIR": str(self.outputs)}
        environment |= {"AIM_API_URL": f"http://127.0.0.1:{self.proxy.port}/api/v1", "GH_TOKEN": self.gitea.token}
        skews = [*(share * min(60, plan.lease_seconds / 10) for share in _SMALL_SKEWS), *_WILD_SKEWS]
        self.machines = []
        for number in range(plan.machines):
            skew = skews[number % len(skews)]
            self.machines.append(Machine(self.root, number, skew, environment))
            self.cleanup.callback(self.machines[-1].close)
        self.agents = [self._client(f"agent{n:02}", self.machines[n % plan.machines]) for n in range(plan.agents)]
        self.daemons = [
            self._client(f"daemon-{agent.name}", agent.machine, agent.folder)
            for agent in self.agents[: plan.machines * 3 // 4]
        ]
        self.postmasters = [self._client(f"postmaster{n}", self.machines[n]) for n in range(2)]
        self.plain = self._client(plain_git.NAME, self.machines[0], self.root / "plain")

    def _all(self, started):
        for client in list(started):
            client.wait(_PATIENCE)

    def _join(self):
        owner, *others = self.agents
        # Random traffic is a loop to these rules, and held mail would never be read.
        policy = {f"moderator.{rule}": "off" for rule in ("rate", "cycle", "chain")}
        policy |= {"bridge.assignees": "oncall", "push_budget": str(round(6 / self.plan.think_seconds))}
        commands = [("hub", "policy", *setting) for setting in policy.items()]
        welcome = ("mail", "send", plain_git.NAME, "Welcome", "--create")
        owner.aim(("init", "--team", owner.name), *commands, welcome).wait(_PATIENCE)
        if not self.plan.all_hooks:
            self.gitea.lighten()
        for first in range(0, len(others), 4):
            self._all(agent.aim(("init", "--team", agent.name)) for agent in others[first : first + 4])
        self._all(agent.aim(("mail", "flush")) for agent in self.agents[: self.plan.machines])
        self._clone(self.url, self.plain.folder)

    def _clone(self, *words):
        subprocess.run(["git", "clone", "-q", *words], check=True, env=self.machines[0].environment)

    def _start(self):
        plan, names = self.plan, [agent.name for agent in self.agents]
        served = [daemon.machine for daemon in self.daemons]
        common = {"seed": plan.seed, "control": str(self.control)}
        for number, agent in enumerate(self.agents):
            orders = {
                "name": agent.name,
                "others": [name for name in (*names, plain_git.NAME) if name != agent.name],
                # Without a daemon each command is a push of its own, and the hub takes only about one a second.
                "think": plan.think_seconds * (1 if agent.machine in served else 12),
                "opens": number == 0,
                "lease_seconds": 0 if agent.machine.skew in _WILD_SKEWS else plan.lease_seconds,
                "areas": max(1, plan.agents // 10),
                "shared": number % 5 == 4,
            }
            agent.start("tests.soak.agent", common | orders)
        for daemon in self.daemons:
            daemon.start("aim_cli", "mail", "daemon", "--interval", f"{10 * plan.think_seconds}s")
        for postmaster in self.postmasters:
            postmaster.start("aim_cli", "postmaster", "daemon", "--interval", f"{15 * plan.think_seconds}s")
        self.plain.start("tests.soak.plain_git", common | {"others": names, "think": 10 * plan.think_seconds})

    def _tally(self, kind):
        path = self.control / f"tally-{kind}"
        return path.stat().st_size if path.exists() else 0

    def _work(self):
        self._start()
        began = reported = time.monotonic()
        weights = {kind: weight for kind, weight in _FAULTS.items() if kind != "full disk" or self.machines[0].mounted}
        owed = self.choose.sample(list(weights), len(weights))  # each kind happens at least once
        while time.monotonic() - began < self.plan.seconds:
            worked = self._tally("mail") >= self.plan.messages and self._tally("ticket") and self._tally("lease")
            if worked and not owed and self.proxy.dropped:
                break
            self.proxy.loss = 0.02
            time.sleep(self.choose.uniform(0, 2 * self.plan.fault_seconds))
            for client in (*self.agents, *self.daemons, *self.postmasters):
                if (status := client.process.poll()) is not None:
                    client.note(f"ended by itself with {status}")
                    client.start()
            self._inflict(owed.pop() if owed else self.choose.choices(list(weights), list(weights.values()))[0])
            if time.monotonic() - reported > 30:
                reported = time.monotonic()
                self.say(f"{reported - began:.0f} s: {self._tally('mail'):,} messages accepted")
        self.proxy.loss = 0
        self.faults["dropped connection"] = len(self.proxy.dropped)

    def _inflict(self, kind):
        self.faults[kind] += 1
        lasting = self.choose.uniform(0.5, 2) * self.plan.fault_seconds
        if kind == "storm":
            self.proxy.loss = 0.7
            time.sleep(lasting)
        elif kind == "full disk":
            machine = self.choose.choice(self.machines)
            machine.fill(self.choose.choice((0, 0, 4096, 16384, 65536, 262144)))
            time.sleep(lasting)
            machine.free()
        elif kind == "restart hub":
            self.gitea.restart()
        else:
            group = {"kill agent": self.agents, "kill daemon": self.daemons, "kill postmaster": self.postmasters}[kind]
            # Most agents are waiting at any moment; one that is calling Git makes a better victim.
            order, children = self.choose.sample(group, len(group)), self.choose.random() < 0.5
            victim = next((client for client in order if client.is_busy()), order[0])
            victim.kill(children)
            if (status := victim.process.returncode) != -signal.SIGKILL:
                victim.note(f"ended by itself with {status}")
            victim.start()

    def _settle(self):
        """Only commands that a user would run on any day. Nothing is repaired."""
        self.say("Ending the faults, and letting the mail drain.")
        (self.control / "stop").touch()
        self._all([*self.agents, self.plain])
        for client in (*self.daemons, *self.postmasters):
            client.kill()
        flush, per_machine = ("mail", "flush"), self.agents[: self.plan.machines]
        for agent in per_machine:
            agent.aim(flush).wait(_PATIENCE)
        # A claim that one postmaster took before it was killed is carried on by that one only.
        for postmaster in (*self.postmasters, *self.postmasters):
            postmaster.aim(*[("postmaster", "sweep")] * (1 + self._tally("ticket") // 40), flush).wait(_PATIENCE)
        self.plain.start().wait(_PATIENCE)
        for machine in self.machines:
            reading = ("mail", "check", "--limit", "100000")
            self._all(agent.aim(reading) for agent in self.agents if agent.machine is machine)
        for agent in per_machine:
            agent.aim(flush, ("mail", "outbox", "--all"), ("doctor",)).wait(_PATIENCE)

    def _collect(self):
        self._clone("--mirror", self.direct_url, self.evidence / "hub.git")
        issues, page = [], 1
        while found := self.gitea.api("GET", f"/repos/{self.gitea.admin}/hub/issues?state=all&page={page}"):
            issues, page = issues + found, page + 1
        (self.evidence / "issues.json").write_text(json.dumps(issues), encoding="utf-8")
