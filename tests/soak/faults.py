"""What goes wrong while the swarm works."""

import random
import signal
import time
from collections import Counter

from tests.soak.machines import kill

_LOSS, _STORM_LOSS = 0.02, 0.7


class Faults:
    def __init__(self, swarm):
        self._swarm, self._choose = swarm, random.Random(swarm.plan.seed)
        self.counts = Counter()
        self._weights = {self.kill_agent: 50, self.kill_daemon: 6, self.kill_postmaster: 4, self.kill_worker: 20}
        self._weights |= {self.kill_background: 6, self.kill_job: 2, self.storm: 5, self.restart_hub: 1}
        self._weights |= {self.full_disk: 8} if swarm.machines[0].mounted else {}
        self._untried = self._choose.sample(list(self._weights), len(self._weights))

    def are_all_tried(self):
        return not self._untried and bool(self._swarm.proxy.dropped)

    def inflict_next(self):
        self._swarm.proxy.loss = _LOSS
        time.sleep(self._choose.uniform(0, 2 * self._swarm.plan.fault_seconds))
        usual = self._choose.choices(list(self._weights), list(self._weights.values()))[0]
        fault = self._untried.pop() if self._untried else usual
        if fault():
            self.counts[fault.__name__.replace("_", " ")] += 1

    def end(self):
        self._swarm.proxy.loss = 0
        self.counts["dropped connection"] = len(self._swarm.proxy.dropped)
        self.counts["stale lock on the host"] = self._swarm.gitea.stale_locks

    def _last_a_while(self):
        time.sleep(self._choose.uniform(0.5, 2) * self._swarm.plan.fault_seconds)

    def _kill_one(self, clients):
        """Most agents are waiting at any moment; one that is calling Git makes a better victim."""
        order = self._choose.sample(clients, len(clients))
        victim = next((client for client in order if client.is_busy()), order[0])
        victim.kill(children=self._choose.random() < 0.5)
        if (status := victim.process.returncode) != -signal.SIGKILL:
            victim.note(f"ended by itself with {status}")
        return victim.start()

    def _kill_when_found(self, find):
        until = time.monotonic() + self._swarm.plan.fault_seconds
        while not (found := list(find())) and time.monotonic() < until:
            time.sleep(0.4)
        if found:
            kill(self._choose.choice(found), children=self._choose.random() < 0.5)
        return found

    def kill_agent(self):
        return self._kill_one([*self._swarm.agents, self._swarm.overseer])

    def kill_daemon(self):
        return self._kill_one(self._swarm.daemons)

    def kill_postmaster(self):
        return self._kill_one(self._swarm.postmasters)

    def kill_worker(self):
        """Its command lives, and has to finish the work itself."""
        return self._kill_when_found(lambda: (each for daemon in self._swarm.daemons for each in daemon.workers()))

    def kill_background(self):
        return self._kill_when_found(lambda: (each for one in self._swarm.machines for each in one.background()))

    def kill_job(self):
        """Its machine goes with it, outbox and all."""
        was_running = self._swarm.job.is_running()
        self._swarm.job.kill()
        return was_running

    def storm(self):
        self._swarm.proxy.loss = _STORM_LOSS
        self._last_a_while()
        return True

    def restart_hub(self):
        return self._swarm.gitea.restart()

    def full_disk(self):
        machine = self._choose.choice(self._swarm.machines)
        machine.fill(self._choose.choice((0, 0, 4096, 16384, 65536, 262144)))
        self._last_a_while()
        machine.free()
        return True
