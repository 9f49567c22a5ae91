"""Runs under a release, whose folder is its argument. Answers each line of JSON with another."""

import io
import json
import os
import runpy
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from aim_cli import boundary

PACKAGES = ("chalkboard", "aim_cli", "aim_daemon", "aim_postmaster")


def run(words, stdin, cwd, env):
    os.environ.clear()
    os.environ.update(env)
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    out, err = (io.TextIOWrapper(io.BytesIO(), newline="", write_through=True) for _ in range(2))
    with chdir(cwd), redirect_stdout(out), redirect_stderr(err):
        status = boundary.run(words)
    return status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()


def describe(part):
    return runpy.run_path(str(Path(__file__).with_name("surface.py")))[part]()


def main(folder):
    # Private copies, so that no child of a command can read a request or spoil an answer.
    with open(os.dup(0), encoding="utf-8") as requests, open(os.dup(1), "w", encoding="utf-8") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for request in map(json.loads, requests):
            answer = describe(request["describe"]) if "describe" in request else run(**request)
            # Today's code is installed too. If it were imported, every comparison would pass.
            files = [module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] in PACKAGES]
            if strays := [file for file in files if not file.startswith(folder)]:
                sys.exit(f"not the release's code: {strays}")
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
