import stat
import sys
from base64 import b64decode, b64encode

import pytest

from chalkboard.base.errors import Refused
from chalkboard.format import sealing, sshsig
from chalkboard.session import keystore
from tests.support.world import here
from tests.trust.tools import needs_age, needs_ssh_keygen, run

DATA = "héllo\n".encode()


def unseal(sealed, keys):
    return sealing.unseal(sealed, [keystore.read_key_file(key.path) for key in keys])


@pytest.fixture(autouse=True)
def own_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("AIM_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.delenv("AIM_KEY_FILE", raising=False)


def ssh_key(folder, *options, passphrase=""):
    run("ssh-keygen", "-q", "-a", "1", "-N", passphrase, "-f", folder / "id", *options)
    return folder / "id"


@needs_ssh_keygen
def test_our_signature_and_fingerprint_are_the_ones_ssh_keygen_makes():
    key = keystore.generate(here(), "backend")
    theirs = run("ssh-keygen", "-Y", "sign", "-n", "chalkboard", "-f", key.path, data=DATA).decode()
    assert sshsig.armor(key.sign(DATA)) == theirs.replace("\r\n", "\n")
    assert key.fingerprint in run("ssh-keygen", "-l", "-f", key.path).decode()


@needs_ssh_keygen
@pytest.mark.parametrize(
    "options", ["-t ed25519", "-t rsa -b 2048", "-t ecdsa", "-t ecdsa -b 384", "-t ecdsa -b 521 -m PEM"]
)
def test_an_existing_ssh_key_signs_where_it_lies(tmp_path, options):
    path = ssh_key(tmp_path, *options.split())
    key = keystore.adopt(here(), "backend", path.with_suffix(".pub"))
    assert keystore.adopt(here(), "backend", path) == key
    assert keystore.held(here(), "backend") == [key]
    assert sshsig.signer(key.sign(DATA), sshsig.digest(DATA)) == key.public
    assert sshsig.signer(key.sign(DATA), sshsig.digest(DATA + b"!")) is None


@needs_ssh_keygen
def test_a_locked_key_is_refused_without_a_prompt(tmp_path):
    with pytest.raises(Refused, match="ssh-add"):
        keystore.adopt(here(), "backend", ssh_key(tmp_path, "-t", "ed25519", passphrase="open sesame"))
    assert keystore.held(here(), "backend") == []


@pytest.mark.parametrize("content", [b"", b"hello", b"\xff\xfe\xfd", b"ssh-rsa AAAA", b"ssh-dss AAAAB3NzaC1kc3M="])
def test_a_file_that_is_no_key_is_refused_by_name(tmp_path, content):
    (tmp_path / "notes").write_bytes(content)
    with pytest.raises(Refused, match="notes"):
        keystore.adopt(here(), "backend", tmp_path / "notes")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_file_saved_on_windows_still_signs_and_opens(tmp_path, encoding):
    key = keystore.generate(here(), "backend")
    (tmp_path / "copy").write_text(key.path.read_text(), encoding=encoding, newline="\r\n")
    copy = keystore.load(here(), tmp_path / "copy")
    assert copy.sign(DATA) == key.sign(DATA)
    assert unseal(sealing.seal(DATA, [key.public]), [copy]) == DATA


def test_a_signature_is_bound_to_its_purpose_and_no_damage_to_it_passes():
    key = keystore.generate(here(), "backend")
    assert sshsig.signer(key.sign(DATA, "git"), sshsig.digest(DATA)) is None
    blob = b64decode(key.sign(DATA))
    damaged = [blob[:at] + bytes([blob[at] ^ 1]) + blob[at + 1 :] for at in range(len(blob))]
    for bad in [*damaged, *(blob[:at] for at in range(len(blob))), blob + b"\0"]:
        assert sshsig.signer(b64encode(bad).decode(), sshsig.digest(DATA)) is None
    assert sshsig.signer("not base 64 é", sshsig.digest(DATA)) is None


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits")
def test_keys_are_private_to_the_user():
    key = keystore.generate(here(), "backend")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (key.path, key.path.parent)] == [0o600, 0o700]


@needs_age
@pytest.mark.parametrize("armored", [True, False])
def test_age_opens_what_we_seal_and_we_open_what_age_seals(armored):
    keys = [keystore.generate(here(), "backend"), keystore.generate(here(), "frontend")]
    sealed = sealing.seal(DATA, [key.public for key in keys], armored=armored)
    for key in keys:
        assert run("age", "-d", "-i", key.path, data=sealed) == DATA
    theirs = run("age", "-r", keys[0].public, *(["-a"] if armored else []), data=DATA)
    assert unseal(theirs, keys) == DATA


def test_other_keys_and_damaged_text_open_nothing():
    key = keystore.generate(here(), "backend")
    sealed = sealing.seal(DATA, [key.public])
    assert unseal(sealed, [keystore.generate(here(), "docs")]) is None
    assert unseal(sealed, []) is None
    for damaged in (sealed[:-1], sealed[:40], b"", b"-----BEGIN AGE ENCRYPTED FILE-----\n?\n"):
        assert unseal(damaged, [key]) is None


def test_sealing_without_the_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrage", None)
    with pytest.raises(Refused, match=r"\[seal\]"):
        sealing.seal(DATA, [])
