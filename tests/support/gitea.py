"""A real Gitea on loopback, to serve as hub and issue tracker."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

_CONFIG = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[api]
MAX_RESPONSE_ITEMS = {page_size}
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
_PASSWORD = "only-for-tests"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Gitea:
    """`start`, `stop` and `restart` keep the port and the data; `close`, or leaving a `with` block, deletes them."""

    admin = "owner"

    @staticmethod
    def available():
        return shutil.which("gitea") is not None

    def __init__(self, page_size=50):
        self.program = shutil.which("gitea")
        # Not under pytest's own folder, which the unprivileged account could not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.api_url = f"{self.url}/api/v1"
        self.token = None
        self._process = None
        self._account, user = self._choose_account()
        config = _CONFIG.format(user=user, port=self.port, page_size=page_size, folder=self.folder.as_posix())
        (self.folder / "app.ini").write_text(config, encoding="utf-8")
        if self._account:
            for path in (self.folder, self.folder / "app.ini"):
                os.chown(path, self._account["user"], self._account["group"])
        self._environment = {
            **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
            "HOME": str(self.folder),
            "USER": user,
            "USERNAME": user,
        }

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *failure):
        self.close()

    def start(self):
        if self.token is None:
            self._run("migrate")
            self._run(
                *("admin", "user", "create", "--admin", "--must-change-password=false"),
                *("--username", self.admin, "--password", _PASSWORD, "--email", f"{self.admin}@example.invalid"),
            )
            made = self._run("admin", "user", "generate-access-token", "-u", self.admin, "--scopes", "all", "--raw")
            self.token = made.split()[-1]
        with open(self.folder / "web.log", "ab") as log:
            self._process = subprocess.Popen(**self._invocation("web"), stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                _DIRECT.open(f"{self.url}/api/healthz", timeout=5).close()
                return self
            except OSError:
                time.sleep(0.1)
        self.stop()
        raise RuntimeError(f"Gitea did not start:\n{(self.folder / 'web.log').read_text(encoding='utf-8')}")

    def stop(self):
        """Kill the server, as a crash would."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def restart(self):
        assert not self._process or self._process.poll() is None, "Gitea had already ended by itself"
        self.stop()
        return self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def api(self, method, path, body=None, *, user=None):
        """Call the API as the administrator, or as `user`."""
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        if user:
            headers["Sudo"] = user
        data = None if body is None else json.dumps(body).encode()
        with _DIRECT.open(urllib.request.Request(self.api_url + path, data, headers, method=method), timeout=60) as got:
            return json.loads(got.read() or "null")

    def create_user(self, name):
        account = {"username": name, "password": _PASSWORD, "email": f"{name}@example.invalid"}
        self.api("POST", "/admin/users", {**account, "must_change_password": False})

    def create_repository(self, name, *, private=True, collaborators=()):
        """Make an empty repository and return its Git URL, credentials included."""
        self.api("POST", "/user/repos", {"name": name, "private": private})
        for user in collaborators:
            self.api("PUT", f"/repos/{self.admin}/{name}/collaborators/{user}", {"permission": "write"})
        return f"http://{self.admin}:{self.token}@127.0.0.1:{self.port}/{self.admin}/{name}.git"

    @staticmethod
    def _choose_account():
        if os.name == "nt":
            return {}, os.environ["USERNAME"]
        import pwd

        if os.geteuid():
            return {}, pwd.getpwuid(os.geteuid()).pw_name
        nobody = pwd.getpwnam("nobody")  # Gitea does not run as root
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}, nobody.pw_name

    def _invocation(self, *arguments):
        command = [self.program, "-w", str(self.folder), "-c", str(self.folder / "app.ini"), *arguments]
        return {"args": command, "cwd": self.folder, "env": self._environment, **self._account}

    def _run(self, *arguments):
        done = subprocess.run(**self._invocation(*arguments), capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(f"gitea {' '.join(arguments[:3])} failed:\n{done.stdout}{done.stderr}")
        return done.stdout
