"""A CI job: it joins by invitation on a machine that starts empty, works a little, and the machine is thrown away."""

import json
import os
import sys
import time
from pathlib import Path

from tests.soak.clients.agent import Agent, Orders


class Job(Agent):
    def rest(self):
        while self.control.is_lull() and not self.control.is_stopped():
            time.sleep(0.2)

    def run(self):
        self.rest()
        if not self.aim("init", "--team", self.name, "--invitation", self.control.kept("invitation")):
            return
        mirrors = Path(os.environ["AIM_STATE_DIR"]).glob("hubs/*/mirror.git/shallow")
        self.check(shallow=any(mirrors))
        # The very first job's letter again, which this machine may know of only through a checkpoint.
        if not (letter := self.control.kept("first-job")):
            self.control.keep("first-job", letter := self.letter())
        self.post(letter, "--idempotency-key", letter["subject"])
        self.send()
        self.resume()
        self.work()
        if self.aim("mail", "flush"):
            self.control.tally("job")


if __name__ == "__main__":
    Job(Orders(**json.loads(sys.argv[1]))).run()
