"""What a command leaves unimported, and that it still works when it is wanted."""

import subprocess
import sys

import pytest

_USE_EACH = """
from aim_cli import postponing
postponing.postpone_imports()
import locale, pathlib, struct, subprocess, sys, threading, urllib.parse
assert not {"ipaddress", "selectors", "_struct"} & sys.modules.keys()
found = []
threads = [threading.Thread(target=lambda: found.append(subprocess.PIPE)) for _ in range(8)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
assert found == [-1] * 8 and subprocess.Popen is sys.modules["subprocess"].Popen
assert (pathlib.Path.cwd() / "a b").as_uri().endswith("/a%20b") and urllib.parse.unquote("%41") == "A"
from struct import pack
assert pack("B", 65) == b"A" and locale.getencoding() and not hasattr(locale, "nothing")
"""


def test_a_postponed_module_is_imported_when_it_is_used():
    subprocess.run([sys.executable, "-c", _USE_EACH], check=True)


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("mail send backend Hi", {"chalkboard.index.follow"}),
        ("mail check", {"chalkboard.index.absorb", "chalkboard.session.signing", "selectors"}),
        ("mail search word", {"chalkboard.mail.sending"}),
        ("who", {"chalkboard.index.absorb", "selectors"}),
        ("postmaster sweep", {"aim_postmaster.bridge.run"}),
    ],
)
def test_an_everyday_command_imports_little(backend, frontend, words, unwanted):
    said = frontend.run(*words.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in said.splitlines()}
    assert "chalkboard.delivery.hub" in imported
    assert not imported & {"click", "ipaddress", *unwanted}
