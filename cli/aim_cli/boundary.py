"""The one place where failures become messages and exit codes."""

import errno
import io
import os
import re
import sys
from pathlib import PurePath

from aim_cli import output
from chalkboard import process
from chalkboard.base import BadUsage, ChalkboardError, Refused, TryLater

_BUG, _BAD_USAGE, _INTERRUPTED = 70, 2, 130


class _Prose(str):
    """An argument such as "- first point". Click takes an argument for an option by slicing off its first character."""

    def __getitem__(self, key: object) -> str:
        return "" if key == slice(1) else str(self)[key]  # type: ignore[index]


def run(arguments: list[str], invoked_as: str = "aim") -> int:
    name = PurePath(invoked_as).stem
    output.chosen.clear()
    output.chosen["program"] = "aim" if name in ("__main__", "-c") else name
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _run_without_click(arguments)
        return _run_with_click(arguments) if status is None else status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except BadUsage as error:
        output.remark(f"Error: {error}")
        return _BAD_USAGE
    except ChalkboardError as error:
        return _report(error)
    except OSError as error:
        return report_os_error(error)
    except Exception as error:
        return _report_bug(error)


def report_os_error(error: OSError) -> int:
    cause = f"{error.strerror or error}" + (f": {error.filename}." if error.filename else ".")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _report(TryLater(cause, "Free some disk space, then run the command again.", code="disk_full"))
    return _report(Refused(cause, f"Check that path and its permissions{_elsewhere(error)}, then try again."))


def _elsewhere(error: OSError) -> str:
    """With a home folder that cannot be written, the cure is to name other folders."""
    found, path = process.environment("/"), PurePath(str(error.filename))
    own = {"STATE": found.state, "CONFIG": found.config, "DATA": found.data}
    names = [f"AIM_{kind}_DIR" for kind, at in own.items() if at.is_relative_to(path) or path.is_relative_to(at)]
    return f", or set {' and '.join(names)} to where you can write" if names else ""


def _run_without_click(arguments: list[str]) -> int | None:
    match arguments:
        case ["--version"]:
            from importlib.metadata import version

            print(output.shell().program, version("aim-chalkboard"), flush=True)
            return 0
        case ["guard", "hook", "pre-commit" | "pre-push" as hook, "--program", program]:
            from aim_cli import guard_hook

            return guard_hook.run(hook, program)
        case ["guard", "check"]:
            from aim_cli import guard_hook

            return guard_hook.check()
        case ["postmaster", "sweep"]:
            from aim_cli import sweeping

            return sweeping.sweep_once(sweeping.setup(None, None))
        case (
            ["mail", "send" | "check" | "list" | "search", *rest]
            | ["task", "claim" | "done", *rest]
            | ["reserve" | "resume" | "status" | "who", *rest]
        ):
            from aim_cli import express

            return express.run(" ".join(arguments[: len(arguments) - len(rest)]), rest)
    return None


def _run_with_click(arguments: list[str]) -> int:
    import click

    from aim_cli.commands import command

    arguments = [_Prose(word) if re.match(r"-[^=\s]*\s", word) else word for word in arguments]
    try:
        # Click would expand `*`, `~` and `%NAME%` in arguments on Windows; subjects and patterns must stay as typed.
        status = command.main(arguments, output.shell().program, standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _INTERRUPTED
    return status if isinstance(status, int) else 0


def _report(error: ChalkboardError) -> int:
    output.remark(f"error: {error.worded(output.say)}")
    if output.wants_json():
        output.emit({"error": error.as_json()})
    return error.ending


def _report_bug(error: Exception) -> int:
    import tempfile
    import traceback

    descriptor, path = tempfile.mkstemp(prefix="aim-crash-", suffix=".log")
    with os.fdopen(descriptor, "w", encoding="utf-8") as log:
        traceback.print_exception(error, file=log)
    output.remark(f"error: Chalkboard has a bug ({type(error).__name__}). Accepted mail is kept. Please report {path}")
    return _BUG
