"""The start of `aim hook`. It runs after every tool call, so it imports next to nothing until there may be news.

A full look leaves a stamp: the files that it depended on, the moments at which it would say nothing, and when to
look again regardless. While the stamp holds, the hook notes presence and is done.
"""

import _thread
import json
import os
import sys
import time
from zlib import crc32

from aim_cli import state_folder

LONGEST_WAIT = 8 * 3600
_INPUT_PATIENCE = 1.0
_PATIENCE = 8.0
_LARGEST_EVENT = 64 * 1024 * 1024
_IDENTITY_VARIABLES = ("AIM_HUB", "AIM_TEAM", "TMUX_PANE")
TRIAL = "doctor-"  # how the id begins of a session in which `doctor` tries a hook

MOMENTS = {
    event: moment
    for moment, events in {
        "start": "SessionStart sessionStart",
        "prompt": "UserPromptSubmit BeforeAgent beforeSubmitPrompt PreInvocation",
        "call": "PreToolUse BeforeTool preToolUse",  # it is the moment "edit" if the tool changes files
        "tool": "PostToolUse AfterTool postToolUse",
        "stop": "Stop AfterAgent stop",
        "compact": "PreCompress preCompact PreCompact",
        "end": "SessionEnd sessionEnd",
    }.items()
    for event in events.split()
}
BEFORE_TOOL = ("call", "edit")
_EDIT_TOOLS = "edit write multiedit notebookedit delete apply_patch write_file replace"
_EDIT_TOOLS += " write_to_file replace_file_content multi_replace_file_content"
# Each is trusted only from its own host: others set it for show, or inherit it.
_PROJECT_VARIABLES = {"claude": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR", "copilot": "COPILOT_PROJECT_DIR"}


def _tool_call(fields: dict[str, object]) -> dict[str, object]:
    """The tool and its input, in Claude Code's terms, or in Codex's for a patch."""
    name, given = fields.get("tool_name"), fields.get("tool_input")
    if isinstance(call := fields.get("toolCall"), dict):
        name, given = call.get("name"), call.get("args")
    given = given if isinstance(given, dict) else {"input": given}
    patch = given.get("patchText") or given.get("input") or given.get("patch")
    if isinstance(patch, str) and str(name).lower() in ("edit", "apply_patch"):
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    return {"tool_name": name, "tool_input": {"file_path": given.get("filePath") or given.get("TargetFile")} | given}


class HostEvent:
    """What a host wrote to its hook, in terms common to all hosts. Raises ValueError on anything else."""

    def __init__(self, arguments: list[str], fields: object) -> None:
        # Antigravity does not say which event it is, so there the command does.
        named = next((word for word in arguments[1:2] if word in MOMENTS), None)
        if not isinstance(fields, dict) or (name := named or str(fields.get("hook_event_name"))) not in MOMENTS:
            raise ValueError("standard input is not an event of a known host")
        self.host, self.name, self.moment = arguments[0], name, MOMENTS[name]
        self.waits = "--wait" in arguments
        self.options = [word for word in arguments[2 if named else 1 :] if word != "--wait"]
        self.fields = fields | _tool_call(fields) if self.moment == "call" else fields
        if self.moment == "call" and str(self.fields["tool_name"]).lower() in _EDIT_TOOLS.split():
            self.moment = "edit"
        elif name == "PreInvocation" and fields.get("invocationNum"):  # it comes before every request to the model
            self.moment = "tool"
        self.session = str(
            fields.get("conversation_id") or fields.get("conversationId") or fields.get("session_id") or ""
        )
        root = (fields.get("workspace_roots") or fields.get("workspacePaths") or [""])[0]
        # The agent's shell may be anywhere; the session's project is where it was started.
        self.folder = _first_folder(fields.get("cwd"), root) or os.getcwd()
        self.project = _first_folder(os.environ.get(_PROJECT_VARIABLES.get(self.host, "")), root) or self.folder

    def is_borrowed(self) -> bool:
        """Cursor and Copilot also run Claude Code's hooks. They have their own, and would wait for the waiting one."""
        if "cursor_version" in self.fields:
            return self.host != "cursor"
        is_claude = os.environ.get("CLAUDE_CODE_SESSION_ID") == self.session
        return self.host == "claude" and "COPILOT_CLI" in os.environ and not is_claude

    def is_for_us(self) -> bool:
        # A subagent would use up a notice that its parent never sees.
        return not self.is_borrowed() and (self.moment in BEFORE_TOOL or not self.fields.get("agent_id"))

    def activity(self) -> str | None:
        """What the agent does from now on, if it is told nothing; None if this event does not say."""
        if self.fields.get("agent_id") or self.moment == "compact" or self.session.startswith(TRIAL):
            return None
        if self.moment == "start":
            return None if self.fields.get("source") == "compact" else "idle"
        if self.moment == "end":  # Copilot also reports the end of a turn so
            return "idle" if self.fields.get("reason") == "complete" else "exited"
        return "idle" if self.moment == "stop" else "working"

    def file(self, kind: str) -> str:
        """Where this session keeps its `kind` of state."""
        key = f"{self.host} {self.session}".encode(errors="replace")
        return os.path.join(sessions_folder(), f"{crc32(key):08x}{crc32(key[::-1]):08x}.{kind}")

    def asker(self) -> list[str]:
        """All that decides whose mail this hook is about, apart from files."""
        return [self.project, *self.options, *(os.environ.get(name, "") for name in _IDENTITY_VARIABLES)]


def _first_folder(*paths: object) -> str | None:
    return next((path for path in paths if isinstance(path, str) and os.path.isdir(path)), None)


def sessions_folder() -> str:
    return os.path.join(state_folder(), "sessions")


def fingerprint(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_size, status.st_ino]


def _note_presence(path: str, activity: str) -> bool:
    """Bring up to date the record that a full look had `presence.note` write. False if it takes another."""
    with open(path, "rb") as file:
        record = json.loads(file.read())
    if record["activity"] == activity:
        os.utime(path)
    elif record["activity"] == "exited":
        return False
    else:
        with open(draft := f"{os.path.dirname(path)}/.{os.getpid()}.tmp", "w") as written:
            written.write(json.dumps(record | {"activity": activity, "since": time.time()}))
        os.replace(draft, path)
    return True


def is_done_by_stamp(event: HostEvent) -> bool:
    try:
        with open(event.file("stamp"), "rb") as file:
            stamp = json.loads(file.read())
        # A host that is closing gives a hook little time, and there is nothing to tell it.
        quiet = event.moment == "end" or (
            event.moment in stamp["quiet"]
            and stamp["from"] <= time.time() < stamp["until"]
            and stamp["asker"] == event.asker()
            and all(fingerprint(path) == seen for path, seen in stamp["watched"].items())
        )
        activity = event.activity()
        noted = quiet and (not activity or all(_note_presence(path, activity) for path in stamp["records"]))
        # With its exit noted, whatever time is left goes to a full look, for work that it leaves behind.
        return noted and not (activity == "exited" and stamp["records"])
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _say_nothing(host: str) -> None:
    """Cursor may take silence for a refusal, and `allow` might skip its own approval. Antigravity refuses on `{}`."""
    if host == "cursor":
        print("{}", flush=True)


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


def _give_up(host: str) -> None:
    time.sleep(_PATIENCE)
    os.write(2, b"Chalkboard's hook gave up: it took too long.\n")
    _say_nothing(host)
    os._exit(0)


def answer(event: HostEvent) -> int:
    """Print what the host should be told, and give the exit status."""
    if event.is_for_us():
        if event.moment in ("prompt", "end") and os.path.exists(event.file("idle")):
            os.unlink(event.file("idle"))  # which ends the hook that waits to wake the agent
        if event.waits or not is_done_by_stamp(event):
            from aim_cli.hosts import hook

            if event.waits:
                return hook.wait(event)
            if said := hook.respond(event):
                print(json.dumps(said), flush=True)
                return 0
    _say_nothing("cursor" if "cursor_version" in event.fields else event.host)
    return 0


def run(arguments: list[str]) -> int:
    """The status is 0 whatever goes wrong, since hosts take 2 as an order to block the agent."""
    try:
        return answer(HostEvent(arguments, _read_event()))
    except Exception as error:
        print(f"Chalkboard's hook did nothing: {error}", file=sys.stderr, flush=True)
        _say_nothing(arguments[0])
        return 0


def main(arguments: list[str]) -> None:
    """Like `run`, under a deadline. It ends the process, without the time that tidying up would take."""
    status = 0
    try:
        if "--wait" not in arguments:
            _thread.start_new_thread(_give_up, (arguments[0],))
        status = run(arguments)
    finally:
        os._exit(status)
