"""Putting our hooks, MCP server, identity and briefing into a host's own files, and taking them out again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import tomlkit

from aim_cli import output
from aim_cli.hosts import commandline
from aim_cli.hosts.catalog import HOSTS, Hook, Host
from aim_cli.hosts.commandline import Call
from aim_cli.hosts.jsonfile import JsonFile, Place
from aim_cli.hosts.quick import LONGEST_WAIT
from aim_cli.hosts.settings_files import SettingsFiles
from chalkboard.mail import briefing

SERVER = "chalkboard"
HOOK_TIMEOUT = 10
# Codex starts a server with next to no environment.
_FORWARDED = (
    "AIM_HUB AIM_TEAM AIM_SESSION AIM_PROJECT AIM_TIMEOUT AIM_KEY_FILE AIM_DOORBELL AIM_DOORBELL_CREDENTIALS "
    "AIM_STATE_DIR AIM_CONFIG_DIR AIM_DATA_DIR XDG_STATE_HOME XDG_CONFIG_HOME XDG_DATA_HOME "
    "SSH_AUTH_SOCK GIT_SSH_COMMAND TMUX TMUX_PANE"
)
_CODEX_SERVER = {"env_vars": _FORWARDED.split(), "startup_timeout_sec": 30}
_BEGIN, _END = "<!-- chalkboard -->", "<!-- /chalkboard -->"
_BRIEFING = re.compile(rf"((?:\r?\n)?){_BEGIN}.*?{_END}(?:\r?\n)?", re.DOTALL)


class InstalledHook(NamedTuple):
    place: Place
    hook: Hook
    call: Call


def installed_hooks(draft: SettingsFiles, host: Host) -> list[InstalledHook]:
    with draft.json(host.hooks_file) as document:
        return list(_ours(document, host))


def installed_server(draft: SettingsFiles, host: Host) -> Call | None:
    if host.name == "codex":
        with _toml(draft, host.mcp_file) as settings:
            return _server_call(_table(settings, "mcp_servers").get(SERVER))
    with draft.json(host.mcp_file) as document:
        return _server_call(document.get("mcpServers", SERVER))


def installed_option(draft: SettingsFiles, host: Host, name: str) -> str | None:
    return next((each.call.option(name) for each in installed_hooks(draft, host)), None)


def set_hooks(draft: SettingsFiles, host: Host, options: list[str] | None) -> None:
    """Make our hooks run with `options`; with None, remove them."""
    name, program = host.hooks_file, commandline.this_program()
    wanted = {
        hook: Call(program, ["hook", host.name, *(["--wait"] if hook.waits else []), *options])
        for hook in host.hooks
        if options is not None
    }
    with draft.json(name) as document:
        # Backwards, so that a removal moves nothing that is still to be looked at.
        for place, hook, _ in reversed(list(_ours(document, host))):
            if call := wanted.pop(hook, None):
                document.put((*place, "command"), call.for_shell(host.name))
            else:
                alone = len(place) == 5 and len(document.get(*place[:-1])) == 1
                draft.remove(name, document, place[:3] if alone else place)
        for hook, call in wanted.items():
            draft.note_if_empty(name, document, ("hooks", hook.event))
            if host.name == "cursor" and "version" not in document.value:
                document.put(("version",), 1)
            document.append(("hooks", hook.event), _entry(host, hook, call))
        if options is None and document.value == {"version": 1} and document.text != draft.read(name):
            document.remove(("version",))


def _entry(host: Host, hook: Hook, call: Call) -> dict[str, Any]:
    matcher = {"matcher": hook.matcher} if hook.matcher else {}
    handler = {"command": call.for_shell(host.name), "timeout": HOOK_TIMEOUT * (1000 if host.name == "gemini" else 1)}
    if hook.waits:
        handler |= {"timeout": LONGEST_WAIT + 60, "asyncRewake": True}
    return handler | matcher if host.name == "cursor" else {**matcher, "hooks": [{"type": "command", **handler}]}


def _ours(document: JsonFile, host: Host) -> Iterator[InstalledHook]:
    def places(*place: str | int) -> list[Place]:
        listed = document.get(*place)
        return [(*place, number) for number in range(len(listed))] if isinstance(listed, list) else []

    events = document.get("hooks")
    for event in events if isinstance(events, dict) else ():
        for group in places("hooks", event):
            for place in [group] if host.name == "cursor" else places(*group, "hooks"):
                if call := commandline.recognise_hook(document.get(*place, "command"), host.name):
                    matcher = str(document.get(*group, "matcher") or "")
                    yield InstalledHook(place, Hook(event, matcher, "--wait" in call.arguments), call)


def set_server(draft: SettingsFiles, host: Host, options: list[str] | None) -> None:
    """Register `aim mcp` with `options`; with None, remove it. What the user added to our entry stays."""
    name, present = host.mcp_file, installed_server(draft, host)
    if options is None and not present:
        return
    # Cursor does not promise to start a server in the project's folder.
    folder = ["--workspace", "${workspaceFolder}"] if host.name == "cursor" else []
    words = [*commandline.this_program(), "mcp", *folder, *(options or [])]
    entry: dict[str, Any] = {"command": words[0], "args": words[1:]}
    taken = ValueError(f'it already has another MCP server named "{SERVER}"')
    if host.name == "codex":
        with _toml(draft, name) as settings:
            if not present and SERVER in _table(settings, "mcp_servers"):
                raise taken
            if options is None:
                _drop(settings, "mcp_servers", SERVER)
            else:
                _put(settings, ("mcp_servers", SERVER), entry if present else entry | _CODEX_SERVER)
        return
    with draft.json(name) as document:
        place = ("mcpServers", SERVER)
        if options is None:
            draft.remove(name, document, place)
        elif present:
            for key, value in entry.items():
                document.put((*place, key), value)
        elif document.get(*place) is not None:
            raise taken
        else:
            draft.note_if_empty(name, document, place)
            # Gemini CLI withholds variables with AUTH in their name, and an SSH hub needs this one.
            agent = {"env": {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}}
            document.put(place, entry | agent if host.name == "gemini" else {"type": "stdio", **entry})


def _server_call(entry: object) -> Call | None:
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return None
    return commandline.recognise([str(word) for word in (entry.get("command"), *entry["args"])], "mcp")


def set_shell_variable(
    draft: SettingsFiles, host: Host, variable: str, previous: str | None, value: str | None
) -> None:
    """Give the agent's own shell commands the identity of its hooks, where the host has a setting for that."""

    def is_ours(found: object) -> bool:
        if value and found not in (None, previous, value):
            raise ValueError(f"it sets {variable} to {found}, not {value}")
        return found is not None and found == previous

    if not (previous or value):
        return
    if host.name == "claude":
        with draft.json(host.hooks_file) as document:
            ours = is_ours(document.get("env", variable))
            if value:
                draft.note_if_empty(host.hooks_file, document, ("env",))
                document.put(("env", variable), value)
            elif ours:
                draft.remove(host.hooks_file, document, ("env", variable))
    elif host.name == "codex":
        with _toml(draft, host.mcp_file) as settings:
            place = ("shell_environment_policy", "set")
            ours = is_ours(_table(settings, *place).get(variable))
            if value:
                _put(settings, place, {variable: value})
            elif ours:
                _drop(settings, *place, variable)


@contextmanager
def _toml(draft: SettingsFiles, name: str) -> Iterator[tomlkit.TOMLDocument]:
    with draft.parsing(name):
        text = draft.read(name)
        try:
            settings = tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as error:
            raise ValueError(error) from None
        before = settings.unwrap()
        yield settings
        if settings.unwrap() != before:
            # tomlkit puts a blank line before a new table, and leaves it when the table goes.
            edited = tomlkit.dumps(settings).rstrip("\r\n") + (text[len(text.rstrip("\r\n")) :] if text else "\n")
            draft.write(
                name, (re.sub(r"\r?\n", "\r\n", edited) if "\r\n" in text else edited) if edited.strip() else ""
            )


def _table(settings: Any, *place: str) -> Any:
    for name in place:
        settings = settings.get(name, {})
        if not isinstance(settings, dict):
            raise ValueError(f"{name} is not a table")
    return settings


def _put(settings: Any, place: tuple[str, ...], values: dict[str, Any]) -> None:
    if not place:
        settings.update(values)
    elif place[0] in settings:
        _put(settings[place[0]], place[1:], values)
    else:
        for name in reversed(place[1:]):
            values = {name: values}
        settings[place[0]] = values


def _drop(settings: Any, name: str, *below: str) -> None:
    if below:
        _drop(settings[name], *below)
    if not (below and settings.get(name)):
        settings.pop(name, None)


def has_briefing(draft: SettingsFiles, host: Host) -> bool:
    return _BEGIN in draft.read(host.instructions_file)


def add_briefing(draft: SettingsFiles, host: Host) -> None:
    text = draft.read(host.instructions_file)
    newline = "\r\n" if "\r\n" in text else "\n"
    section = f"{_BEGIN}\n{briefing.for_instruction_file(output.shell().program)}{_END}\n".replace("\n", newline)
    renewed, found = _BRIEFING.subn(lambda old: old[1] + section, text, count=1)
    draft.write(host.instructions_file, renewed if found else text + (newline if text else "") + section)


def remove_briefing(draft: SettingsFiles, host: Host) -> None:
    readers = [other for other in HOSTS.values() if other.instructions_file == host.instructions_file]
    if has_briefing(draft, host) and not any(installed_hooks(draft, other) for other in readers):
        text = draft.read(host.instructions_file)
        # The line break before the section is ours only if nothing has been written after it.
        draft.write(host.instructions_file, _BRIEFING.sub(lambda old: old[1] * (old.end() < len(text)), text))
