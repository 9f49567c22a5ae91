"""The ways in which a client calls the product. Each call goes into the journal."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

from aim_cli import boundary
from chalkboard import ChalkboardError, Draft, PostOffice, TryLater
from tests.soak.clients import journal


class Outcome(NamedTuple):
    status: int
    result: dict

    def __bool__(self):
        return self.status == 0

    @property
    def code(self):
        return self.result.get("error", {}).get("code")


def aim(*words, as_process=False, **facts):
    """Only a process can hand its command to the daemon. Without one, this is a tenth of a second cheaper."""
    journal.note(began=words, **facts)
    start = os.lseek(1, 0, os.SEEK_CUR)
    arguments = [*words, "--json", *(["--as", facts["client"]] if "client" in facts else [])]
    if as_process:
        status = subprocess.run([sys.executable, "-m", "tests.soak.clients.command", *arguments]).returncode
    else:
        status = boundary.run(arguments)
    printed = os.pread(1, os.lseek(1, 0, os.SEEK_CUR) - start, start)
    journal.note(exit=status)
    return Outcome(status, json.loads(printed.partition(b"\n")[0] or "{}"))


def send_many(letters, *, client=None, unique=True, **options):
    """Gives how many were accepted. Unless its subject is `unique`, a letter can be known only once it has an id."""
    journal.note(began=["send_many"], **({"letters": letters} if unique else {"client": client}))
    try:
        with PostOffice(address=client) as office:
            drafts = [Draft(one["to"], one["subject"], one["body"], ack=False, **options) for one in letters]
            sent = office.send_many(drafts)
    except (ChalkboardError, OSError) as error:
        print(json.dumps({"error": {"code": getattr(error, "code", "os"), "cause": str(error)}}))
        journal.note(exit=int(TryLater.ending if isinstance(error, OSError) else error.ending))
        return 0
    result = {"sent": [{"id": one.id, "status": one.status} for one in sent]}
    if not unique:
        named = zip(letters, sent, strict=True)
        result["letters"] = [one | {"subject": f"{one['subject']} ({known.id})"} for one, known in named]
    print(json.dumps(result))
    journal.note(exit=0)
    return sum(one.status != "returned" for one in sent)


if __name__ == "__main__":
    for command in json.loads(sys.argv[1]):
        aim(*command, **json.loads(sys.argv[2]))
