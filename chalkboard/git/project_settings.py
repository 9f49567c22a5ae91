"""The Git settings with which a project reaches its remotes, adopted for a hub when the user joins it.

They can name programs, and a sandboxed agent can write a project's config. So they are read only at that moment, and
kept in the user's own config folder.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chalkboard.base import Environment, files, ids
from chalkboard.git import runner
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import Location

_ADOPTED = (
    r"core\.(?:sshcommand|askpass|gitproxy)|ssh\.variant|(?:credential|http|gpg)\..+|url\..+\.(?:push)?insteadof"
    r"|user\.(?:name|email|signingkey)|commit\.gpgsign"
)


def path_for(location: Location, environment: Environment) -> Path:
    return environment.config / "git" / f"{location.key}.config"


def options(location: Location, environment: Environment) -> list[str]:
    """Arguments that give Git the adopted settings. Not the values themselves, which may hold a token."""
    path = path_for(location, environment)
    return ["-c", f"include.path={path}"] if path.exists() else []


def _listed(environment: Environment, *where: str) -> dict[str, list[str]]:
    asked = [*where, "config", "--list", "--show-scope", "-z"]
    fields = runner.local(environment, asked, user_config=True).output.decode(errors="surrogateescape").split("\0")
    found: dict[str, list[str]] = {}
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if scope != "command" and re.fullmatch(_ADOPTED, key):
            found.setdefault(key, []).append(value if has_value else "true")
    return found


def _particular_to(checkout: Checkout) -> dict[str, list[str]]:
    """What its own config and any `includeIf` add to the settings that apply everywhere."""
    everywhere = _listed(checkout.environment, "--git-dir=/dev/null")
    particular = {}
    for key, values in _listed(checkout.environment, "-C", str(checkout.root)).items():
        usual = everywhere.get(key, [])
        if added := values[len(usual) :] if values[: len(usual)] == usual else values:
            particular[key] = added
    return particular


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'


def _as_config(settings: dict[str, list[str]]) -> bytes:
    lines = []
    for key, values in settings.items():
        section, *middle, name = key.split(".")
        lines.append(f"[{section} {_quoted('.'.join(middle))}]\n" if middle else f"[{section}]\n")
        lines += (f"\t{name} = {_quoted(value)}\n" for value in values)
    return "".join(lines).encode(errors="surrogateescape")


def _store(path: Path, content: bytes) -> None:
    if content:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        files.write_atomically(path, content, mode=0o600)
    else:
        files.remove(path)


@contextmanager
def adopting(checkout: Checkout | None, location: Location) -> Iterator[list[str]]:
    """Use the checkout's settings for this hub from now on, unless the block fails. The value holds any remark."""
    if not checkout:
        yield []
        return
    path, settings = path_for(location, checkout.environment), _particular_to(checkout)
    before = path.read_bytes() if path.exists() else b""
    source = f"# Adopted from project {ids.derived_id(ascii(checkout.common_dir))}\n".encode()
    # A URL in a key may hold a token, so the remark leaves it out.
    names = sorted({re.sub(r"\..*\.", ".", key) for key in settings} - {"user.name", "user.email"})
    # A project with no way of its own to reach the hub must not take away another's.
    if before and not names and not before.startswith(source):
        yield []
        return
    after = source + _as_config(settings) if settings else b""
    remarks = []
    with suppress(OSError):  # a sandbox may not write there, which is the point
        _store(path, after)
        if names and after != before:
            remarks.append(f"Calls to this hub now use this project's {', '.join(names)}, as copied to {path}.")
    try:
        yield remarks
    except BaseException:
        with suppress(OSError):
            _store(path, before)
        raise
