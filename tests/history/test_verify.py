import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from chalkboard.base.errors import Refused
from chalkboard.export import manifest
from chalkboard.session import keystore
from tests.support.world import here


@pytest.fixture
def key(tmp_path, monkeypatch):
    monkeypatch.setenv("AIM_CONFIG_DIR", str(tmp_path / "config"))
    return keystore.generate(here(), "backend")


@pytest.fixture
def bundle(tmp_path, key):
    folder = tmp_path / "bundle"
    (folder / "threads").mkdir(parents=True)
    for name in ("index.html", "threads/a.html", "threads/b.html"):
        (folder / name).write_text(name)
    manifest.write(folder, {}, key)
    return folder


def edit_manifest(bundle, name, content):
    document = json.loads((bundle / manifest.MANIFEST).read_bytes())
    document["files"][name] = hashlib.sha256(content).hexdigest()
    (bundle / manifest.MANIFEST).write_text(json.dumps(document))


def test_every_changed_missing_and_added_file_is_named(bundle, key):
    assert manifest.verify(bundle / manifest.MANIFEST, [key.fingerprint]).ok
    (bundle / "threads/a.html").write_text("threads/A.html")
    (bundle / "threads/b.html").rename(bundle / "threads/manifest.json")
    (bundle / ".hidden").touch()
    verdict = manifest.verify(bundle, [key.fingerprint])
    assert verdict[1:4] == (["threads/a.html"], ["threads/b.html"], [".hidden", "threads/manifest.json"])
    assert (verdict.signature, verdict.ok) == ("expected", False)


def test_a_manifest_edited_to_match_breaks_the_signature(bundle):
    (bundle / "index.html").write_bytes(b"lie")
    edit_manifest(bundle, "index.html", b"lie")
    verdict = manifest.verify(bundle)
    assert (verdict.changed, verdict.signature, verdict.ok) == ([], "invalid", False)


def test_dropping_the_signature_fails_whoever_expects_one(bundle, key):
    (bundle / manifest.SIGNATURE).unlink()
    assert manifest.verify(bundle)[-3:] == ("none", None, True)
    assert not manifest.verify(bundle, [key.fingerprint]).ok


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_nothing_outside_the_bundle_is_read(bundle, tmp_path):
    (bundle / "index.html").rename(tmp_path / "outside")
    (bundle / "index.html").symlink_to(tmp_path / "outside")
    (bundle / "loop").symlink_to(tmp_path)
    edit_manifest(bundle, "../outside", b"index.html")
    assert manifest.verify(bundle)[1:4] == (["index.html"], ["../outside"], ["loop"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"[" * 100_000, "damaged", id="nested"),
        (b"\xff", "damaged"),
        (b'{"format": 1, "files": {"a": null}}', "damaged"),
        (b'{"format": 2}', "Upgrade"),
    ],
)
def test_an_unusable_manifest_is_refused(bundle, content, message):
    (bundle / manifest.MANIFEST).write_bytes(content)
    with pytest.raises(Refused, match=message):
        manifest.verify(bundle)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_openssh_accepts_the_signature(bundle, key, tmp_path):
    (tmp_path / "allowed").write_text(f"backend {key.public}\n")
    (tmp_path / "sig").write_bytes(json.loads((bundle / manifest.SIGNATURE).read_bytes())["signature"].encode())
    command = ["ssh-keygen", "-Y", "verify", "-f", "allowed", "-I", "backend", "-n", "chalkboard-export", "-s", "sig"]
    done = subprocess.run(command, cwd=tmp_path, input=(bundle / manifest.MANIFEST).read_bytes(), capture_output=True)
    assert done.returncode == 0, done.stderr
