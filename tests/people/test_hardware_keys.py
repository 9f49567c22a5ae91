import os
import sys

import pytest

from chalkboard.format import sshsig
from tests.people import software_token
from tests.people.typing_person import ask, typing
from tests.trust.tools import key_of, needs_shell, needs_ssh_keygen, run


@needs_ssh_keygen
@pytest.mark.parametrize("kind", software_token.KINDS)
def test_a_signature_that_openssh_accepts_holds_only_with_a_touch(tmp_path, kind):
    public, signature = software_token.sign(b"text", kind)
    (tmp_path / "sig").write_text(sshsig.armor(signature))
    run("ssh-keygen", "-Y", "check-novalidate", "-n", "chalkboard", "-s", tmp_path / "sig", data=b"text")
    assert sshsig.signer(signature, sshsig.digest(b"text")) == public == sshsig.key_in(public.split()[1])
    assert sshsig.signer(signature, sshsig.digest(b"other")) is None
    assert sshsig.signer(software_token.sign(b"text", kind, touched=False)[1], sshsig.digest(b"text")) is None


@needs_shell
@pytest.mark.slow
def test_a_hardware_key_enrols_and_approves_and_an_ordinary_one_does_not(world, backend):
    program, handle = world.root / "bin" / "ssh-keygen", world.root / "id_ed25519_sk.pub"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{software_token.__file__}"\n')
    program.chmod(0o755)
    handle.write_text(software_token.sign(b"")[0] + " comment\n")
    backend.env["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    assert backend.json("person", "add", "lead", "--key", key_of(backend).path, status=1)["error"]["code"] == "bad_key"
    with typing():
        backend.aim("person", "add", "lead", "--key", handle)
        asked = ask(backend)["id"]
        assert "with a touch" in backend.aim("approve", asked, env={"UNTOUCHED": "1"}, status=1).err
        backend.aim("approve", asked)
    assert ask(backend, status=0)["person"] == "lead"
