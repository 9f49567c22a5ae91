"""The start of `aim hook`. It runs after every tool call, so it imports next to nothing until there may be news.

A full look leaves a stamp: the files that it depended on, the moments at which it would say nothing, and when to
look again regardless. While the stamp holds, the hook is done.
"""

import _thread
import json
import os
import sys
import time
from zlib import crc32

LONGEST_WAIT = 8 * 3600
_INPUT_PATIENCE = 1.0
_PATIENCE = 8.0
_LARGEST_EVENT = 64 * 1024 * 1024
_IDENTITY_VARIABLES = ("AIM_HUB", "AIM_TEAM", "TMUX_PANE")

MOMENTS = {
    event: moment
    for moment, events in {
        "start": "SessionStart sessionStart",
        "prompt": "UserPromptSubmit BeforeAgent beforeSubmitPrompt",
        "edit": "PreToolUse BeforeTool preToolUse",
        "tool": "PostToolUse AfterTool postToolUse",
        "stop": "Stop AfterAgent stop",
        "compact": "PreCompress preCompact",
    }.items()
    for event in events.split()
}


class HostEvent:
    """What a host wrote to its hook, in terms common to all hosts. Raises ValueError on anything else."""

    def __init__(self, arguments: list[str], fields: object) -> None:
        if not isinstance(fields, dict) or str(fields.get("hook_event_name")) not in MOMENTS:
            raise ValueError("standard input is not an event of a known host")
        self.host = arguments[0]
        self.waits = "--wait" in arguments
        self.options = [word for word in arguments[1:] if word != "--wait"]
        self.fields = fields
        self.name = str(fields["hook_event_name"])
        self.moment = MOMENTS[self.name]
        self.session = str(fields.get("conversation_id") or fields.get("session_id") or "")
        self.folder = str(fields.get("cwd") or (fields.get("workspace_roots") or [""])[0])
        if not os.path.isdir(self.folder):
            self.folder = os.getcwd()

    def is_for_us(self) -> bool:
        # Cursor also runs Claude Code's hooks. A subagent would use up a notice that its parent never sees.
        borrowed = self.host != "cursor" and "cursor_version" in self.fields
        return not borrowed and (self.moment == "edit" or not self.fields.get("agent_id"))

    def file(self, kind: str) -> str:
        """Where this session keeps its `kind` of state."""
        key = f"{self.host} {self.session}".encode(errors="replace")
        return os.path.join(sessions_folder(), f"{crc32(key):08x}{crc32(key[::-1]):08x}.{kind}")

    def asker(self) -> list[str]:
        """All that decides whose mail this hook is about, apart from files."""
        return [self.folder, *self.options, *(os.environ.get(name, "") for name in _IDENTITY_VARIABLES)]


def sessions_folder() -> str:
    """A folder inside the state folder, found without the cost of importing the library."""
    if chosen := os.environ.get("AIM_STATE_DIR"):
        return os.path.join(os.path.abspath(os.path.expanduser(chosen)), "sessions")
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    else:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
        base = os.environ.get("XDG_STATE_HOME") or usual
    return os.path.join(os.path.expanduser(base), "aim-chalkboard", "state", "sessions")


def fingerprint(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_size, status.st_ino]


def nothing_to_say(event: HostEvent) -> bool:
    try:
        with open(event.file("stamp"), "rb") as file:
            stamp = json.loads(file.read())
        return (
            event.moment in stamp["quiet"]
            and stamp["from"] <= time.time() < stamp["until"]
            and stamp["asker"] == event.asker()
            and all(fingerprint(path) == seen for path, seen in stamp["watched"].items())
        )
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _read_event() -> object:
    """The JSON on standard input, as soon as it is whole: a host may never close the pipe."""
    found: list[object] = []
    done = _thread.allocate_lock()

    def read() -> None:
        data = bytearray()
        try:
            while not found and len(data) < _LARGEST_EVENT and (chunk := os.read(0, 1 << 20)):
                data += chunk
                if chunk.rstrip(b"\0\r\n\t ").endswith(b"}"):
                    try:
                        found.append(json.loads(data.decode(json.detect_encoding(data), "replace")))
                    except ValueError:
                        continue
        except (OSError, RecursionError):
            pass
        done.release()

    done.acquire()
    _thread.start_new_thread(read, ())
    done.acquire(timeout=_INPUT_PATIENCE)
    return found[0] if found else None


def _give_up() -> None:
    time.sleep(_PATIENCE)
    os.write(2, b"Chalkboard's hook gave up: it took too long.\n")
    os._exit(0)


def answer(event: HostEvent) -> int:
    """Print what the host should be told, and give the exit status."""
    if not event.is_for_us():
        return 0
    if event.moment == "prompt" and os.path.exists(event.file("idle")):
        os.unlink(event.file("idle"))  # the agent is awake, which ends the hook that waits to wake it
    if not event.waits and nothing_to_say(event):
        return 0
    from aim_cli.hosts import hook

    return hook.respond(event)


def run(arguments: list[str]) -> int:
    """The status is 0 whatever goes wrong, since hosts take 2 as an order to block the agent."""
    try:
        return answer(HostEvent(arguments, _read_event()))
    except Exception as error:
        print(f"Chalkboard's hook did nothing: {error}", file=sys.stderr, flush=True)
        return 0


def main(arguments: list[str]) -> None:
    """Like `run`, under a deadline. It ends the process, without the time that tidying up would take."""
    status = 0
    try:
        if "--wait" not in arguments:
            _thread.start_new_thread(_give_up, ())
        status = run(arguments)
    finally:
        os._exit(status)
