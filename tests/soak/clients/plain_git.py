"""People who have only Git: they write files, archive their own mail, and pull until a push lands."""

import json
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tests.soak.clients import journal
from tests.soak.control import Control

PULLS = {"rebaser": "--rebase", "merger": "--no-rebase"}
_LOSSES_BEFORE_A_LULL = 2


class Person:
    def __init__(self, name, seed, control, others, think):
        self.name, self.others, self.think = name, others, think
        self.choose, self.control = random.Random(f"{seed} {name}"), Control(control)

    def git(self, *words):
        settings = (f"user.name={self.name}", f"user.email={self.name}@example.invalid", "gc.auto=0", "core.editor=:")
        options = [word for setting in settings for word in ("-c", setting)]
        return subprocess.run(["git", *options, *words], capture_output=True, text=True)

    def pull(self):
        if not (pulled := self.git("pull", "-q", PULLS[self.name])).returncode:
            return True
        if conflicts := self.git("diff", "--name-only", "--diff-filter=U").stdout.splitlines():
            self.leave_held(conflicts)
        elif Path(".git/rebase-merge").exists() or Path(".git/MERGE_HEAD").exists():
            sys.exit(f"The pull stopped, and someone would have to repair it: {pulled.stdout}{pulled.stderr}")
        return False

    def leave_held(self, conflicts):
        """The one conflict to expect: the moderator held a file while this person was archiving it."""
        held = {Path(path).name for path in conflicts if path.startswith("quarantine/")}
        if any(Path(path).name not in held for path in conflicts):
            sys.exit(f"The pull stopped at {conflicts}, and someone would have to repair it.")
        for name in held:
            Path("inbox", self.name, "archive", name).unlink()
        self.git("add", "-A")
        self.git("rebase" if PULLS[self.name] == "--rebase" else "merge", "--continue")

    def land(self):
        """On a busy hub a pull takes longer than the gaps between pushes, so the agents may be asked to wait."""
        with ExitStack() as stack:
            losses = 0
            while not (self.pull() and not self.git("push", "-q").returncode):
                if self.control.is_orphaned():
                    sys.exit("The supervisor has gone.")
                if (losses := losses + 1) == _LOSSES_BEFORE_A_LULL:
                    stack.enter_context(self.control.lull(self.name))
                time.sleep(self.choose.uniform(0, 0.5))

    def read(self):
        inbox = Path("inbox", self.name)
        (inbox / "archive").mkdir(exist_ok=True)
        journal.note(began=["cat"])
        for path in sorted(inbox.glob("*.md")):
            print(json.dumps({"file": path.read_text(encoding="utf-8")}), flush=True)
            path.rename(inbox / "archive" / path.name)
        journal.note(exit=0)

    def exchange(self, letters):
        self.read()
        journal.note(began=["git", "push"], letters=letters)
        for letter in letters:
            header = f"from: {self.name}\nto: {', '.join(letter['to'])}\nsubject: {letter['subject']}\n"
            name = f"{time.strftime('%Y%m%d_%H%M%S', time.gmtime())}_{letter['subject'].replace(' ', '_')}.md"
            for recipient in letter["to"]:
                Path("inbox", recipient, name).write_text(f"---\n{header}---\n\n{letter['body']}", encoding="utf-8")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Mail by hand")
        self.land()
        journal.note(exit=0)

    def run(self):
        if self.control.is_stopped():
            self.land()
            self.exchange([])
        subjects = (f"note {self.name}-{number}" for number in range(10**9))
        while not self.control.is_stopped():
            letters = [
                journal.letter(self.choose, next(subjects), self.others) for _ in range(self.choose.randint(1, 5))
            ]
            self.exchange(letters)
            self.control.tally("mail", len(letters))
            self.control.tally(self.name)
            until = time.monotonic() + self.choose.uniform(0, 2 * self.think)
            while time.monotonic() < until and not self.control.is_stopped():
                time.sleep(0.2)


if __name__ == "__main__":
    Person(**json.loads(sys.argv[1])).run()
