"""Where a hub is, however that was spelled."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused

# Compiled on use: a path needs none of them.
_URL = r"(?P<scheme>[a-zA-Z][\w+.-]*)://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>.*)"
_SCP = r"(?:[^/@:]+@)?(?P<host>[\w.-]{2,}|\[[0-9a-fA-F:]+\]):(?P<path>.+)"
_GITHUB = r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+(?<!\.git)"
_SCHEMES = ("https", "http", "ssh", "git")


class Location(NamedTuple):
    name: str  # safe to print: it holds no credential
    urls: tuple[str, ...]  # the ways to reach it, in the order to try them
    path: Path | None = None  # set for a hub on this machine

    @property
    def identity(self) -> str:
        """Equal for every spelling of one hub."""
        return os.path.normcase(self.path) if self.path else canonical(self.urls[0]) or self.name

    @property
    def short_name(self) -> str:
        """The repository's own name, as `git clone` would name its folder."""
        return re.split(r"[/\\:]", self.name.rstrip("/").removesuffix(".git").rstrip("/\\"))[-1] or self.name

    @property
    def key(self) -> str:
        """The name of its state folder."""
        label = re.sub(r"[^a-z0-9]+", "-", re.split(r"[/\\]", self.identity)[-1].lower())[:20].strip("-")
        return f"{label or 'hub'}-{hashlib.sha256(os.fsencode(self.identity)).hexdigest()[:12]}"


def redact(text: str) -> str:
    """`text` without the user name and password of any web URL in it, or the password of any other."""
    # A pasted password may hold a slash, and Git then quotes the whole URL. Digits and a slash are a port.
    return re.sub(r"(?i)(https?://)[^/\s]*@|(://)[^/\s:\[]*:(?:[^/\s]*|(?!\d+/)[^\s@]*)@", r"\1\2", text)


def canonical(url: str) -> str | None:
    """`host/owner/name` for both the SSH and the HTTPS spelling of a repository; None for a local one."""
    found = re.fullmatch(_URL, url) or re.fullmatch(_SCP, url)
    if not found or url.lower().startswith("file:"):
        return None
    host = re.sub(r":(?:22|80|443)$", "", found["host"].lower())
    path = found["path"].strip("/").removesuffix(".git")
    return f"{host}/{path.lower() if host == 'github.com' else path}"


def locate(spelling: str, base: Path) -> Location:
    """The hub that `spelling` names. A relative path starts from `base`."""
    spelling = spelling.strip()
    if spelling.startswith("/") and spelling.isprintable():
        return _local(base / spelling)
    url = re.fullmatch(_URL, spelling)
    if url and url["scheme"].lower() == "file":
        from urllib.request import url2pathname

        return _local(Path(url2pathname(url["path"])))
    # A config arrives with a clone, so it must not be able to name a transport helper or pass Git an option.
    unsafe = re.match(r"-|[\w+.-]+::|.*[\x00-\x1f]", spelling, re.DOTALL)
    if not spelling or unsafe or (url and url["scheme"].lower() not in _SCHEMES):
        raise Refused(
            f"{redact(spelling)[:100]!r} is not a hub.",
            "Give owner/name on GitHub, an HTTPS or SSH URL, or the path of a Git repository.",
            code="bad_hub",
        )
    if url or re.fullmatch(_SCP, spelling):
        return Location(redact(spelling), (spelling,))
    path = base / os.path.expanduser(spelling)
    if re.fullmatch(_GITHUB, spelling) and not path.exists():
        return Location(spelling, (f"https://github.com/{spelling}.git", f"git@github.com:{spelling}.git"))
    return _local(path)


def _local(path: Path) -> Location:
    path = path.resolve()
    return Location(str(path), (str(path),), path)
