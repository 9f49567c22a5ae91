"""One run: set the swarm up, let it work under faults, end the faults, and collect the evidence."""

import json
import subprocess
import time
from contextlib import ExitStack
from typing import NamedTuple

from tests.soak.clients import looper, plain_git
from tests.soak.control import Control
from tests.soak.faults import Faults
from tests.soak.host import Host
from tests.soak.machines import Client, Machine
from tests.soak.proxy import Proxy

# Those under 1 are shares of the skew that leases are promised to tolerate, so that no two differ by all of it.
# The others are seconds, and such a machine takes no leases.
_SKEWS = (0, 0.9, 26 * 3600, 0.3, 0.6, -3 * 3600, 0.1, 0.8)
_PATIENCE = 600
_ALL = "100000"
_VIEWS = (("task", "list"), ("postmaster", "held", "--limit", _ALL))


class Plan(NamedTuple):
    seed: int = 1
    agents: int = 32
    machines: int = 4
    messages: int = 10_000
    batch: int = 50  # the most messages in one call of the library
    leases: int = 1000
    claims: int = 1000
    seconds: float = 2400  # the work ends then, even if too little was done
    fault_seconds: float = 4  # the mean time between faults
    think_seconds: float = 0.5  # the mean time between an agent's commands, on its machine's shift
    round_seconds: float = 60  # in which each machine has a shift. It also paces all who are not agents
    lease_seconds: int = 60
    hooks: bool = False  # with Gitea's hooks, a push costs the hub many times as much


class Swarm:
    def __init__(self, plan, root, say=lambda text: None):
        self.plan, self.root, self.say = plan, root, say
        self.evidence, self.control = root / "evidence", Control(root / "control")
        self.outputs = self.evidence / "outputs"
        self.quotas = {"mail": plan.messages, "lease": plan.leases, "claim": plan.claims}
        self.cleanup = ExitStack()

    def run(self):
        """Leaves `self.evidence` for the checker."""
        with self.cleanup:
            self._build()
            self._join()
            self._work()
            self._settle()
            self._collect()

    def _machine(self, name, skew):
        environment = {"AIM_HUB": self.url, "AIM_PROJECT": "shop", "TMPDIR": str(self.outputs)}
        environment |= {"AIM_API_URL": f"http://127.0.0.1:{self.proxy.port}/api/v1", "GH_TOKEN": self.gitea.token}
        seconds = skew * min(60, self.plan.lease_seconds / 10) if abs(skew) < 1 else skew
        machine = Machine(self.root / name, seconds, environment)
        self.cleanup.callback(machine.close)
        return machine

    def _client(self, name, machine, folder=None):
        client = Client(name, machine, folder or machine.workspace(name), self.outputs)
        self.cleanup.callback(client.kill)
        return client

    def _build(self):
        plan = self.plan
        self.outputs.mkdir(parents=True)
        self.control.folder.mkdir()
        self.gitea = self.cleanup.enter_context(Host())
        self.gitea.create_user("oncall")
        self.direct_url = self.gitea.create_repository("hub", private=False, collaborators=["oncall"])
        self.proxy = self.cleanup.enter_context(Proxy(self.gitea.port, plan.seed))
        self.url = self.direct_url.replace(f":{self.gitea.port}/", f":{self.proxy.port}/")
        self.machines = [self._machine(f"machine{n}", _SKEWS[n % len(_SKEWS)]) for n in range(plan.machines)]
        home = self.machines[0]
        self.agents = [self._client(f"agent{n:02}", self.machines[n % plan.machines]) for n in range(plan.agents)]
        self.daemons = [
            self._client(f"daemon-{agent.name}", agent.machine, agent.folder)
            for agent in self.agents[: plan.machines * 3 // 4]
        ]
        self.postmasters = [self._client(f"postmaster{n}", self.machines[n]) for n in range(2)]
        self.overseer, self.looper = self._client("overseer", home), self._client(looper.TEAM, home)
        self.people = [self._client(name, home, self.root / name) for name in plain_git.PULLS]
        self.job = self._client("ci", self._machine("throwaway", 0.5))
        self.faults = Faults(self)

    def _all(self, started):
        for client in list(started):
            client.wait(_PATIENCE)

    def _as_owner(self, *commands):
        self.overseer.aim(*commands).wait(_PATIENCE)
        return self.overseer.last_result()

    def _policy(self):
        """Every rule of the moderator keeps its count. Its times are shorter, since days pass in minutes here."""
        length = self.plan.round_seconds
        spans = {"window": 2 * length, "burst_window": length, "urgent_unread": length}
        policy = {f"moderator.{name}": f"{round(seconds)}s" for name, seconds in spans.items()}
        policy |= {"require_signatures": "true", "bridge.assignees": "oncall"}
        return policy | {"push_budget": str(round(720 / length))}

    def _join(self):
        welcome = ("mail", "send", ",".join(plain_git.PULLS), "Welcome", "--create")
        self._as_owner(("init", "--team", self.overseer.name), welcome)
        self.gitea.keep_packing()
        if not self.plan.hooks:
            self.gitea.lighten()
        self._as_owner(*(("hub", "policy", *setting) for setting in self._policy().items()))
        for client, team in ((self.job, self.job.name), (self.postmasters[1], "postmaster")):
            client.environment["AIM_KEY"] = self._as_owner(("key", "issue", team))["secret"]
        self.job.environment |= {"CI": "true", "AIM_REQUIRE_HUB": "1"}
        joining = [*self.agents, self.looper]
        for first in range(0, len(joining), 4):
            self._all(client.aim(("init", "--team", client.name)) for client in joining[first : first + 4])
        self._all(agent.aim(("mail", "flush")) for agent in self.agents[: self.plan.machines])
        self.control.keep("invitation", self._as_owner(("hub", "invite"))["invitation"])
        for person in self.people:
            self._clone(self.url, person.folder)

    def _clone(self, *words):
        subprocess.run(["git", "clone", "-q", *words], check=True, env=self.machines[0].environment)

    def _orders(self, client, **own):
        plan, machine = self.plan, client.machine
        shift = self.machines.index(machine) if machine in self.machines else 0
        return {
            "name": client.name,
            "seed": plan.seed,
            "control": str(self.control.folder),
            "agents": [agent.name for agent in self.agents],
            "guests": [guest.name for guest in (*self.people, self.job) if guest is not client],
            "think": plan.think_seconds,
            "shift": (shift, plan.machines, plan.round_seconds / plan.machines),
            "quotas": self.quotas,
            "batch": plan.batch,
            "lease_seconds": plan.lease_seconds if abs(machine.skew) < 60 else 0,
            "areas": max(8, plan.agents * 2),
            "has_daemon": any(daemon.machine is machine for daemon in self.daemons),
        } | own

    def _start(self):
        length, common = self.plan.round_seconds, {"seed": self.plan.seed, "control": str(self.control.folder)}
        for daemon in self.daemons:
            daemon.start("aim_cli", "mail", "daemon", "--interval", f"{length / 2}s")
        for postmaster in self.postmasters:
            postmaster.start("aim_cli", "postmaster", "daemon", "--interval", f"{2 * length}s")
        for number, agent in enumerate(self.agents):
            agent.start("tests.soak.clients.agent", self._orders(agent, shared=number % 5 == 4))
        self.overseer.start("tests.soak.clients.overseer", self._orders(self.overseer, think=length / 6))
        self.looper.start("tests.soak.clients.looper", common | {"think": length})
        for person in self.people:
            orders = {"name": person.name, "others": [agent.name for agent in self.agents], "think": 2 * length}
            person.start("tests.soak.clients.plain_git", common | orders)

    def _empty_throwaway(self):
        self.job.machine.wipe()
        self.job.machine.workspace(self.job.name)
        return self.job

    def _is_finished(self):
        """Each kind of thing happens at least once, even in the shortest run."""
        wanted = dict.fromkeys(("pause", "loop", "job", *plain_git.PULLS), 1) | self.quotas
        return self.faults.are_all_tried() and all(self.control.count(kind) >= least for kind, least in wanted.items())

    def _work(self):
        ticket = {"to": ["human"], "subject": "[TICKET] The first", "body": "Hello"}
        self.agents[0].aim(("mail", "send", "human", ticket["subject"], "Hello"), letters=[ticket]).wait(_PATIENCE)
        self._oldest = self.agents[0].last_result()["id"]
        self._start()
        began = reported = job_due = time.monotonic()
        while (now := time.monotonic()) - began < self.plan.seconds and not self._is_finished():
            for client in (*self.agents, *self.daemons, *self.postmasters, self.overseer, self.looper):
                if not client.is_running():
                    client.note(f"ended by itself with {client.process.returncode}")
                    client.start()
            if not all(person.is_running() for person in self.people):
                break  # a pull has stopped, which the checker will name
            if self.job.is_running():
                job_due = now + 1.5 * self.plan.round_seconds
            elif now >= job_due:
                self._empty_throwaway().start("tests.soak.clients.job", self._orders(self.job))
            self.faults.inflict_next()
            if now - reported > 30:
                reported = now
                counts = ", ".join(f"{kind} {self.control.count(kind):,}" for kind in (*self.quotas, "job"))
                self.say(f"{now - began:.0f} s: {counts}")
        self.faults.end()

    def _settle(self):
        """Only commands that a user would run on any day. Nothing is repaired."""
        self.say("Ending the faults, and letting the mail drain.")
        self.control.stop()
        self._all([*self.agents, *self.people, self.overseer, self.looper, *[self.job] * self.job.is_running()])
        for client in (*self.daemons, *self.postmasters):
            client.kill()
        flush, per_machine = ("mail", "flush"), self.agents[: self.plan.machines]
        for agent in per_machine:
            agent.aim(flush).wait(_PATIENCE)
        # A claim that one postmaster took before it was killed is carried on by that one only.
        for postmaster in (*self.postmasters, *self.postmasters):
            sweeps = [("postmaster", "sweep")] * (1 + self.control.count("ticket") // 40)
            postmaster.aim(*sweeps, flush).wait(_PATIENCE)
        for person in self.people:
            person.start().wait(_PATIENCE)
        reading = ("mail", "check", "--limit", _ALL)
        for machine in self.machines:
            self._all(agent.aim(reading) for agent in (*self.agents, self.overseer) if agent.machine is machine)
        self.looper.aim(*((*reading, "--as", address) for address in (looper.TEAM, *looper.ADDRESSES))).wait(_PATIENCE)
        joining = ("init", "--team", self.job.name, "--invitation", self._as_owner(("hub", "invite"))["invitation"])
        self._empty_throwaway().aim(joining, reading, flush).wait(_PATIENCE)
        for agent in per_machine:
            agent.aim(flush).wait(_PATIENCE)
        self.say("Asking each machine what it sees, and auditing the history on a new one.")
        self.job.aim(*_VIEWS, ("mail", "read", self._oldest, "--peek"), ("doctor", "--audit"), last=True)
        for agent in per_machine:
            agent.aim(*_VIEWS, ("mail", "outbox", "--all"), ("doctor",), last=True).wait(_PATIENCE)
        self.job.wait(_PATIENCE)

    def _collect(self):
        self._clone("--mirror", self.direct_url, self.evidence / "hub.git")
        issues, page = [], 1
        while found := self.gitea.api("GET", f"/repos/{self.gitea.admin}/hub/issues?state=all&page={page}"):
            issues, page = issues + found, page + 1
        (self.evidence / "issues.json").write_text(json.dumps(issues), encoding="utf-8")
