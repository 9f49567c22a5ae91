"""A hub with a postmaster, and a quick way to put dated traffic on it."""

import time
from collections import Counter

from chalkboard.base import clock, ids
from chalkboard.format import documents, layout, message


def letter(sender, to, subject, body="", *, ago=0, read=False, **header):
    """The files of one message, as a client that does not sign would commit them."""
    header = {"id": ids.new_id(), "from": sender, "to": to.split(","), "subject": subject, **header}
    header["date"] = clock.stamp(time.time() - ago)
    name, text = layout.message_name(header["date"], subject, header["id"]), message.serialize(header, body)
    return {f"inbox/{recipient}/{'archive/' * read}{name}": text for recipient in header["to"]}


def id_of(files):
    return next(iter(files))[-15:-3]


def actions(report):
    return Counter(verdict["action"] for verdict in report["verdicts"])


class Post:
    """Teams ana, bo and cy have inboxes and no keys. The postmaster runs with no team of its own."""

    def __init__(self, world, *, first_generation=False):
        self.world, self.env, self._machines = world, {}, {}
        inboxes = {f"inbox/{team}/.gitkeep": "" for team in ("ana", "bo", "cy")}
        world.commit(inboxes | ({} if first_generation else {layout.POLICY: "format: 1\n"}))

    def policy(self, **sections):
        self.world.commit({layout.POLICY: documents.dump({"format": 1, **sections})})

    def drop(self, *letters):
        """Commit them together, so that only their dates give their order. Returns their ids."""
        self.world.commit({path: text for files in letters for path, text in files.items()})
        return [id_of(files) for files in letters]

    def machine(self, name="first"):
        if name not in self._machines:
            self._machines[name] = self.world.agent("session", name, init=False)
            (self._machines[name].folder / "core" / "CONFIG.json").unlink()
        return self._machines[name]

    def run(self, *arguments, machine="first", env=None, **options):
        environment = {"AIM_HUB": self.world.url, **self.env, **(env or {})}
        return self.machine(machine).json("postmaster", *arguments, env=environment, **options)

    def sweep(self, *arguments, **options):
        return self.run("sweep", *arguments, **options)

    def say(self, *arguments, env=None, **options):
        return self.machine().aim(*arguments, env={"AIM_HUB": self.world.url, **self.env, **(env or {})}, **options)

    def start(self, *arguments, machine="first"):
        environment = {"AIM_HUB": self.world.url, **self.env}
        return self.machine(machine).start("postmaster", *arguments, env=environment)

    def inbox(self, team):
        """The unread mail, as the hub has it."""
        paths = [path for path in self.world.mail(f"inbox/{team}/") if path.count("/") == 2]
        return [message.parse(path, self.world.read(path).encode(), "") for path in paths]

    def unread(self, team):
        return {path[-15:-3] for path in self.world.mail(f"inbox/{team}/") if path.count("/") == 2}

    def held(self):
        return {path[-15:-3] for path in self.world.mail("quarantine/")}
