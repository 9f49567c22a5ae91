"""Every kind of hub, and the ways in which one fails."""

import getpass
import os
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from chalkboard import Refused
from chalkboard.git import failures
from chalkboard.git.location import locate, redact
from tests.support.http_git import GitServer
from tests.support.world import git, wait_until


def exchange(world):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    frontend.send("backend")
    assert len(backend.check()) == 1


def user_git_config(text):
    Path(os.environ["HOME"], ".gitconfig").write_text(text)


@pytest.mark.parametrize("branch", ["master", "trunk"])
def test_an_empty_hub_is_set_up_on_its_own_default_branch(world, branch):
    git(world.hub, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    world.serve()
    exchange(world)
    assert git(world.hub, "branch", "--format=%(refname:short)").split() == [branch]
    assert {"README.md", "chalkboard.yaml"} <= set(world.files())


def test_a_repository_without_inboxes_keeps_its_readme(world):
    world.commit({"Readme.rst": "Ours"})
    git(world.hub, "symbolic-ref", "HEAD", "refs/heads/never-pushed")
    exchange(world)
    git(world.hub, "symbolic-ref", "HEAD", "refs/heads/main")
    assert [path for path in world.files() if "/" not in path] == ["Readme.rst", "chalkboard.yaml"]


@pytest.mark.parametrize("served", [False, True])
def test_members_follow_a_new_default_branch_though_the_old_one_stays(world, served):
    if served:
        world.serve()
    frontend = world.agent("frontend")
    git(world.hub, "branch", "trunk", "main")
    git(world.hub, "symbolic-ref", "HEAD", "refs/heads/trunk")
    frontend.check()
    frontend.send("backend", "Hello", "--create")
    assert len(world.agent("backend", "newcomer").check()) == 1


def test_a_checkout_can_be_the_hub(world):
    world.commit({"inbox/backend/.gitkeep": ""})
    checkout = world.clone()
    world.url = str(checkout)
    exchange(world)
    assert len(list(checkout.glob("inbox/backend/archive/*.md"))) == 1


def test_a_sha256_repository_can_be_the_hub(world):
    shutil.rmtree(world.hub)
    git(world.root, "init", "-q", "--bare", "-b", "main", "--object-format=sha256", world.hub)
    git(world.hub, "fast-import", "--quiet", input=b"commit refs/heads/main\ncommitter a <a@b> 1 +0000\ndata 0\n")
    exchange(world)


def test_a_hub_over_https(world):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    key, certificate = world.root / "key.pem", world.root / "certificate.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = GitServer(world.root)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    os.environ["GIT_SSL_CAINFO"] = str(certificate)
    with server:
        world.url = server.url.replace("http", "https") + "/hub.git"
        exchange(world)


@pytest.fixture
def ssh_url(world):
    sshd = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin")
    if not sshd or sys.platform != "linux":
        pytest.skip("needs OpenSSH's sshd on Linux")
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", world.root / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = [f"ListenAddress=127.0.0.1:{port}", f"AuthorizedKeysFile={world.root}/user.pub", "StrictModes=no"]
    settings += ["PidFile=none", f'SetEnv=HOME={os.environ["HOME"]} "PATH={os.environ["PATH"]}"']
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    server = subprocess.Popen(
        [sshd, "-D", "-f", os.devnull, "-h", world.root / "host", *(f"-o{item}" for item in settings)]
    )
    world.cleanup.enter_context(server)
    world.cleanup.callback(server.terminate)

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening)
    (world.root / "known").write_text(f"[127.0.0.1]:{port} {(world.root / 'host.pub').read_text()}")
    options = f"-F {os.devnull} -i {world.root}/user -oUserKnownHostsFile={world.root}/known"
    os.environ["GIT_SSH_COMMAND"] = f"ssh {options} -oKexAlgorithms=curve25519-sha256"
    return f"ssh://{getpass.getuser()}@127.0.0.1:{port}{world.root}/"


@pytest.mark.slow
def test_owner_and_name_uses_ssh_when_https_wants_a_password(world, ssh_url):
    """Git's own URL rewriting sends both of GitHub's spellings to servers on loopback."""
    server = world.serve()
    server.login = b"nobody:has-this"
    user_git_config(
        f'[url "{server.url}/"]\ninsteadOf = https://github.com/acme/\n'
        f'[url "{ssh_url}"]\ninsteadOf = git@github.com:acme/\n'
    )
    world.url = "acme/hub"
    backend = world.agent("backend")
    asked = server.connections
    backend.send("backend")
    assert (len(world.mail()), server.connections) == (1, asked)
    assert asked > 0

    (world.root / "known").write_text("")
    assert "credentials" in backend.json("mail", "send", "backend", "Unknown host key")["reason"]
    server.login = None
    backend.send("backend")
    assert len(world.mail()) == 3


def test_a_hub_that_wants_a_password_is_named_and_no_credential_is_printed(world, backend):
    server = world.serve()
    frontend = world.agent("frontend", "other")
    server.login = b"user:right-secret"
    prompted = world.root / "prompted"
    asking = {"GIT_ASKPASS": str(world.hook("askpass", f"touch '{prompted}'"))}
    wrong, right = (world.url.replace("//", f"//user:{word}-secret@") for word in ("wrong", "right"))
    for environment in (asking, {"AIM_HUB": wrong}):
        result = frontend.aim("mail", "send", "backend", "Hi", env=environment)
        assert "queued" in result.out
        assert "credentials" in result.out
        assert "secret" not in result.out + result.err + frontend.aim("doctor", env=environment, status=1).out
    assert not prompted.exists()
    assert "secret" not in frontend.aim("mail", "check", "--hub", right).out
    assert len(world.mail()) == 2
    assert not [path for path in frontend.state.rglob("*") if path.is_file() and b"-secret" in path.read_bytes()]


@pytest.mark.parametrize(("fault", "said"), [({"hang": True}, "did not answer"), ({"status": 503}, "503")])
def test_a_hub_that_hangs_or_fails_is_named_within_the_deadline(world, fault, said):
    server = world.serve()
    backend = world.agent("backend")
    vars(server).update(fault)
    assert (
        said
        in backend.json("mail", "send", "backend", "Kept", env={"AIM_TIMEOUT": "0.5" if server.hang else ""})["reason"]
    )
    server.hang, server.status = False, None
    assert [mail["subject"] for mail in backend.check()] == ["Kept"]


def test_the_users_global_git_config_cannot_stop_or_change_mail(world):
    hooks = world.root / "hooks"
    for name in ("pre-push", "pre-commit", "pre-receive", "update", "reference-transaction"):
        world.hook(name, "exit 1")
    (world.hub / "hooks").rename(hooks)
    user_git_config(
        f"[core]\nhooksPath = {hooks.as_posix()}\nautocrlf = true\n[commit]\ngpgSign = true\n[push]\ngpgSign = true\n"
        "[user]\nuseConfigOnly = true\n[log]\nshowSignature = true\n[color]\nui = always\n"
        "[safe]\nbareRepository = explicit\n"
    )
    backend = world.agent("backend")
    backend.send("backend", "Hi", "a\nb\r\n")
    assert world.agent("backend", "other").check()[0]["body"] == "a\nb\r\n"


@pytest.mark.parametrize("spelling", ["ext::sh -c id", "--upload-pack=id", "ftp://host/x", "a\nb"])
def test_a_hub_can_never_name_a_command(tmp_path, spelling):
    with pytest.raises(Refused):
        locate(spelling, tmp_path)


def test_every_spelling_of_a_hub_shares_one_state_folder(tmp_path):
    remote = [
        "Acme/hub",
        "https://token@github.com/acme/hub",
        "git@github.com:acme/hub.git",
        "ssh://git@github.com:22/acme/hub",
    ]
    local = ["hub.git", str(tmp_path / "hub.git"), (tmp_path / "hub.git").as_uri()]
    assert [
        len({locate(spelling, tmp_path).key for spelling in group}) for group in (remote, local, remote + local)
    ] == [1, 1, 2]


def test_a_commit_whose_time_git_cannot_read_stops_nobody(world):
    for parent in ("", "parent {}\n"):
        tree, person = git(world.hub, "mktree", input=b"").strip(), "a <a@example.invalid> -5 +0000"
        text = f"tree {tree}\n{parent and parent.format(world.tip())}author {person}\ncommitter {person}\n\nOld\n"
        sha = git(world.hub, "hash-object", "-t", "commit", "-w", "--literally", "--stdin", input=text.encode())
        git(world.hub, "update-ref", "refs/heads/main", sha.strip())
    exchange(world)


@pytest.mark.parametrize("login", ["token", "me:word", "me:wo/rd=", "me:/word", "me:wo@rd"])
def test_no_spelling_of_a_password_is_printed(login):
    assert redact(f"'https://{login}@host:8443/hub.git'") == "'https://host:8443/hub.git'"
    assert redact("https://host:8443/tool.git@v1") == "https://host:8443/tool.git@v1"


def test_the_name_of_a_hub_is_not_taken_for_a_diagnosis(tmp_path):
    url = "https://host.invalid/anti-corruption.git"
    said = f"fatal: unable to access '{url}/': Could not resolve host"
    assert failures.explain(said, locate(url, tmp_path)).code == failures.UNREACHABLE
