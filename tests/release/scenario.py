"""One story in which every command that reports has something to say."""

import json

from tests.support.release import join
from tests.support.world import git

LONG_AGO = "---\nid: old\nfrom: visitor\nto: backend\nsubject: Old\ndate: 2020-01-01T00:00:00Z\n---\n\nText\n"


class Scenario:
    """`steps` gets each command line with its answer, and `statuses` its exit code and error code."""

    def __init__(self, world, client):
        self.world, self.client, self.steps, self.statuses = world, client, [], []
        self.backend = client(join(world, client, "backend", repository=True))
        self.frontend = client(join(world, client, "frontend", "other", repository=True))

    def play(self):
        for part in (self.roster, self.mail, self.outage, self.leases, self.postmaster, self.servers, self.keys):
            part()
        return self

    def run(self, agent, line, *more, status=0):
        """`status` is what the story needs; None where it needs nothing."""
        result = agent.aim(*line.split(), *more, "--json", status=status)
        answers = [json.loads(line) for line in result.out.splitlines()]
        self.steps.append((line, answers))
        self.statuses.append((line, result.status, answers[0].get("error", {}).get("code")))
        return answers[0]

    def serve(self, agent, line):
        """For a command that runs until it is stopped."""
        process = agent.start(*line.split(), "--json")
        self.steps.append((line, json.loads(process.stdout.readline())))
        process.kill()
        process.wait()

    def roster(self):
        run, backend, frontend = self.run, self.backend, self.frontend
        (backend.folder / "continuity").mkdir(exist_ok=True)
        (backend.folder / "continuity" / "UNREAD_MAIL.md").touch()
        git(backend.folder, "add", "--force", "continuity/UNREAD_MAIL.md")  # so that there is a remark
        run(backend, "init --team backend --description API")
        run(backend, "roster card --program codex --model large --task Orders")
        run(backend, "roster alias api")
        run(backend, "roster group web backend frontend")
        run(backend, "roster label create bot --description Nightly")
        run(backend, "roster label archive bot --reason Done")
        run(backend, "roster label list")
        run(backend, "roster name")
        run(backend, "roster bind backend --session one")
        run(backend, "roster bind --session one --remove")
        run(backend, "roster contact restrict")
        run(frontend, "roster contact request backend --note Please")
        run(backend, "roster contact list")
        run(backend, "roster contact block frontend")
        run(backend, "roster contact accept frontend")
        run(backend, "roster contact open")
        run(frontend, "retire --reason Moved")
        run(backend, "who --all")
        run(frontend, "retire --undo")
        run(backend, "hub policy moderator.rate 40")
        run(backend, "hub policy")
        run(backend, "hub upgrade")

    def mail(self):
        run, backend, frontend = self.run, self.backend, self.frontend
        (backend.folder / "notes.txt").write_text("Notes")
        options = "--cc human --attach notes.txt --thread bd-1 --expires 2h --idempotency-key k"
        first = run(backend, f"mail send frontend Orders Review {options}")["id"]
        second = run(backend, "mail send frontend Second Text")["id"]
        run(backend, "mail send frontend Third --quiet --seal --supersedes", second)
        run(backend, "mail send fronted Typo", status=1)
        run(backend, "mail notice frontend --resource db --phase one --state released --next none --idempotency-key n")
        run(backend, "mail importance --expected-revision 0", first, "high")
        run(backend, "mail importance --expected-revision 0", first, "low", status=1)
        run(backend, "mail withdraw", run(backend, "chalkboard --no-model", "Ask frontend to review it.")["id"])
        run(frontend, "mail list")
        run(frontend, "mail read", first)
        run(frontend, "resume")
        run(frontend, "mail check")
        run(frontend, "mail save", first)
        run(frontend, "mail ack --note Seen", first)
        run(frontend, "mail reply", first, "Done")
        run(backend, "mail status", first)
        run(backend, "mail list --sent")
        run(backend, "mail listen --once")
        run(backend, "resume")
        run(backend, "mail check")
        run(backend, "mail thread bd-1")
        run(backend, "mail search Review")
        run(backend, "export bundle --sign")
        run(backend, "verify bundle --signer backend")
        self.world.commit({"inbox/backend/broken.md": b"\xff\x00\xfe"})
        run(backend, "mail discard", run(backend, "mail check")["problems"][0]["id"])

    def outage(self):
        run, backend = self.run, self.backend
        with self.world.offline():
            queued = run(backend, "mail send frontend Later Text")["id"]
            run(backend, "mail outbox")
            run(backend, "mail outbox", queued)
            run(backend, "mail check", status=75)
            run(backend, "mail flush", status=75)
        run(backend, "mail flush")

    def leases(self):
        run, backend, frontend = self.run, self.backend, self.frontend
        run(backend, "reserve notes.txt --reason Editing")
        run(backend, "renew")
        run(frontend, "reserve notes.txt", status=1)
        run(frontend, "reservations")
        run(frontend, "resume")
        remote = self.world.root / "shop.git"
        git(self.world.root, "init", "-q", "--bare", "--template=", "-b", "main", remote)
        git(frontend.folder, "remote", "add", "origin", remote)
        git(frontend.folder, "commit", "-q", "--allow-empty", "-m", "Start")
        git(frontend.folder, "push", "-q", "-u", "origin", "main")
        (self.world.root / "home" / ".gitconfig").write_text("[user]\nname = tester\nemail = tester@example.invalid\n")
        (frontend.folder / "notes.txt").write_text("Mine")
        git(frontend.folder, "add", "notes.txt")
        run(frontend, "guard install")
        run(frontend, "guard check", status=1)
        run(frontend, "guard uninstall")
        run(backend, "release")
        (frontend.folder / "untracked.txt").touch()
        run(frontend, "push Notes --branch notes")
        run(frontend, "setup claude --dry-run")

    def postmaster(self):
        run, backend = self.run, self.backend
        run(backend, "hub policy moderator.repeat 2")
        for _ in range(2):
            backend.send("frontend", "Again")
        run(backend, "postmaster sweep --dry-run")
        self.serve(backend, "postmaster daemon")
        run(backend, "postmaster held")
        run(backend, "postmaster release --all")
        run(backend, "postmaster escalate --dry-run", status=None)
        run(backend, "postmaster workflow --install aim-chalkboard --output sweep.yml")
        self.world.commit({"inbox/backend/archive/old.md": LONG_AGO})
        run(backend, "postmaster prune --older-than 30d")
        run(backend, "log --limit 200")

    def servers(self):
        run, backend, frontend = self.run, self.backend, self.frontend
        run(frontend, "mail daemon status", status=1)
        run(frontend, "mail daemon service --manager systemd")
        try:
            run(frontend, "mail daemon start --interval 0.2s")
            run(backend, "mail ping frontend")
            run(frontend, "mail daemon status")
        finally:
            run(frontend, "mail daemon stop")

    def keys(self):
        run, backend = self.run, self.backend
        run(backend, "delegate grant task --to frontend --once")
        run(backend, "delegate list")
        run(backend, "delegate revoke task")
        join(self.world, self.client, "backend", "laptop")
        (waiting,) = [key for key in run(backend, "key list")["keys"] if key["status"] == "waiting"]
        run(backend, "key approve backend", waiting["fingerprint"])
        run(backend, "key revoke backend", waiting["fingerprint"])
        run(backend, "key rotate")
        run(backend, "key seal on")
        run(backend, "doctor --audit", status=None)
        run(backend, "demo", self.world.root / "demo")
