"""Starting Git for hub work: it never prompts, runs the user's hooks or touches the user's repository."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import Environment, Refused

Started = Callable[["subprocess.Popen[bytes]"], None]  # is told of a child, so that another thread can stop it

LOCAL_DEADLINE = 900.0
# Any other GIT_ variable, such as the GIT_DIR and GIT_INDEX_FILE that a hook inherits, could redirect our writes.
_USER_SETTINGS = ("GIT_SSH", "GIT_SSL", "GIT_PROXY", "GIT_HTTP_", "GIT_CONFIG_", "GIT_ASKPASS")
_FIXED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "file:https:http:ssh:git",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",  # for what we create: any Git can read it, and so can we without starting one
    "GIT_FLUSH": "0",  # or a log is written with a system call for each commit
    "LC_ALL": "C",
}
# An askpass program may open a window at every fetch, so it runs only if AIM_ASKPASS is set.
_NO_ASKPASS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
# Git takes /dev/null on Windows too.
_OPTIONS = ("-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", "-c", "maintenance.auto=false")

_WAIT_STEP = 0.2 if sys.platform == "win32" else None  # there, Ctrl-C and a daemon's stop do not interrupt a wait


class Finished(NamedTuple):
    status: int | None  # None when it was stopped for silence
    output: bytes
    errors: str
    http_trace: str = ""  # the only place where Git shows a response's headers


def detached() -> dict[str, Any]:
    """Arguments that start a child without our terminal, so that it cannot prompt and can be stopped as a group."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    else:  # noqa: RET505 (mypy skips only whole branches)
        return {"start_new_session": True}


def _start(
    environment: Environment,
    arguments: Sequence[str],
    *,
    user_config: bool,
    inherit: int | None,
    own_variables: Mapping[str, str] | None = None,
    **streams: Any,
) -> "subprocess.Popen[bytes]":
    variables = {
        name: value
        for name, value in environment.variables.items()
        if not name.startswith("GIT_") or (name.startswith(_USER_SETTINGS) and user_config) or name == "GIT_EXEC_PATH"
    }
    variables |= _FIXED if environment.get("AIM_ASKPASS") not in ("", "0") else _FIXED | _NO_ASKPASS
    variables |= own_variables or {}
    if not user_config:
        variables |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    inherited = (inherit,) if inherit is not None and sys.platform != "win32" else ()
    try:
        command = [environment.executable("git"), *_OPTIONS, *arguments]
        return subprocess.Popen(command, env=variables, pass_fds=inherited, **detached(), **streams)
    except FileNotFoundError:
        raise Refused("Git is not on PATH.", "Install Git 2.39 or newer.", code="no_git") from None


def stop(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        import ctypes

        system = ctypes.create_unicode_buffer(260)
        ctypes.windll.kernel32.GetSystemDirectoryW(system, len(system))
        subprocess.run([Path(system.value, "taskkill.exe"), "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        # SIGTERM first: it lets Git remove its lock files.
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(2)
    process.kill()
    process.wait()


@contextmanager
def _watched(
    process: "subprocess.Popen[bytes]", patience: float, progress: Callable[[], float] = int
) -> Iterator[list[bool]]:
    """Stop `process` once `progress()` has not changed for `patience` seconds. The list says whether that happened."""
    done, stopped = threading.Event(), list[bool]()

    def watch() -> None:
        mark, quiet, step = 0.0, 0.0, patience / 8
        while not done.wait(step):
            previous, mark = mark, progress()
            quiet = quiet + step if mark == previous else 0
            if quiet >= patience:
                stopped.append(True)
                stop(process)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    with process:
        try:
            yield stopped
        finally:
            done.set()
            watcher.join()
            stop(process)


def _all_but_last(process: "subprocess.Popen[bytes]", pieces: Iterable[bytes]) -> bytes:
    """Feed those to `process`, and give the last."""
    assert process.stdin
    held = b""
    for piece in pieces:
        try:
            process.stdin.write(held)
            process.stdin.flush()
        except OSError:  # Git has ended, and says why
            with suppress(OSError):
                process.stdin.close()
            process.stdin = None
            return b""
        held = piece
    return held


def local(
    environment: Environment,
    arguments: Sequence[str],
    stdin: bytes | Iterable[bytes] = b"",
    inherit: int | None = None,
    *,
    user_config: bool = False,
) -> Finished:
    """Run a command that stays on this machine, by default free of the user's Git config.

    Input that comes in pieces is for a command that prints little until it has the last.
    """
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = _start(environment, arguments, user_config=user_config, inherit=inherit, **pipes)
    with _watched(process, LOCAL_DEADLINE):
        output, errors = process.communicate(stdin if isinstance(stdin, bytes) else _all_but_last(process, stdin))
    return Finished(process.returncode, output, errors.decode(errors="replace"))


@contextmanager
def streaming(
    environment: Environment,
    arguments: Sequence[str],
    patience: float = LOCAL_DEADLINE,
    progress: Callable[[], float] = int,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Like `local`, for a command that is talked to while it runs."""
    pipe = subprocess.PIPE
    process = _start(
        environment, arguments, user_config=False, inherit=None, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    )
    with _watched(process, patience, progress):
        yield process


def remote(
    environment: Environment,
    arguments: Sequence[str],
    log: Path,
    patience: float,
    inherit: int | None,
    started: Started | None = None,
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Run a command that talks to the hub, with the user's credentials. All that it prints is returned as `errors`.

    The deadline counts silence, so a large first fetch may take its time. Output goes to a file, because a grandchild
    that outlives Git, such as a shared SSH connection, would hold a pipe open.
    """
    trace, pack = log.with_suffix(".http"), log.with_suffix(".pack")
    own = {"GIT_TRACE_CURL": str(trace), "GIT_TRACE_CURL_NO_DATA": "1", **(variables or {})}
    if "fetch" in arguments:  # it prints nothing while it receives a few objects, however large they are
        own["GIT_TRACE_PACKFILE"] = str(pack)

    def progress() -> int:
        with suppress(OSError):
            return os.fstat(file.fileno()).st_size + pack.stat().st_size
        return os.fstat(file.fileno()).st_size

    with suppress(OSError):
        log.unlink()
    with log.open("w+b") as file:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = _start(environment, arguments, user_config=True, inherit=inherit, own_variables=own, **streams)
        with _watched(process, patience, progress) as stopped:
            if started:
                started(process)
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_WAIT_STEP)
        file.seek(0)
        said = file.read().decode(errors="replace")
    with suppress(OSError):
        pack.unlink()
    headers = b""
    with suppress(OSError):
        headers = trace.read_bytes() if process.returncode else b""
        trace.unlink()
    return Finished(None if stopped else process.returncode, b"", said, headers.decode(errors="replace"))
