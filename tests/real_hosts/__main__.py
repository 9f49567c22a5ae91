"""`make hosts`: install the pinned hosts, then check them one at a time where no network is. Arguments go to pytest."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.real_hosts import isolation
from tests.real_hosts.programs import INSTALLED, PROGRAMS

_INSIDE = "--inside"


def install():
    pinned = dict(program.package.rsplit("@", 1) for program in PROGRAMS.values())
    manifests = {name: INSTALLED / "node_modules" / name / "package.json" for name in pinned}
    if {name: path.exists() and json.loads(path.read_bytes())["version"] for name, path in manifests.items()} != pinned:
        INSTALLED.mkdir(exist_ok=True)
        (INSTALLED / "package.json").write_text(json.dumps({"private": True, "dependencies": pinned}))
        subprocess.run(["npm", "install", "--no-package-lock", "--no-audit", "--no-fund"], cwd=INSTALLED, check=True)


def main(arguments):
    if arguments[:1] == [_INSIDE]:
        isolation.start_loopback()
        checks = str(Path(__file__).with_name("checks.py"))
        return subprocess.run([sys.executable, "-m", "pytest", "-v", checks, *arguments[1:]]).returncode
    if missing := [name for name in ("unshare", "npm", "tmux") if not shutil.which(name)]:
        return f"This needs Linux with unshare, tmux, and Node 20 or newer. Not found: {', '.join(missing)}."
    install()
    return os.execvp("unshare", [*isolation.UNSHARE, sys.executable, "-m", "tests.real_hosts", _INSIDE, *arguments])


sys.exit(main(sys.argv[1:]))
