"""Putting our hooks and MCP server into a host's own files, and taking them out again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import tomlkit

from aim_cli.hosts import choices, commandline, opencode
from aim_cli.hosts.catalog import Hook, Host
from aim_cli.hosts.choices import HostChoice
from aim_cli.hosts.commandline import Call
from aim_cli.hosts.jsonfile import JsonFile, Place
from aim_cli.hosts.quick import LONGEST_WAIT
from aim_cli.hosts.settings_files import SettingsFiles
from chalkboard.base import Environment

SERVER = "chalkboard"
HOOK_TIMEOUT = 10
# Codex starts a server with next to no environment.
_FORWARDED = (
    "AIM_HUB AIM_TEAM AIM_SESSION AIM_PROJECT AIM_TIMEOUT AIM_KEY AIM_KEY_FILE AIM_REQUIRE_HUB "
    "AIM_DOORBELL AIM_DOORBELL_CREDENTIALS "
    "AIM_STATE_DIR AIM_CONFIG_DIR AIM_DATA_DIR XDG_STATE_HOME XDG_CONFIG_HOME XDG_DATA_HOME "
    "SSH_AUTH_SOCK GIT_SSH_COMMAND TMUX TMUX_PANE"
)
_CODEX_SERVER = {"env_vars": _FORWARDED.split(), "startup_timeout_sec": 30}
_CODEX_END_TIMEOUT = 3  # it warns of a longer one
# What lets Claude Code start the server and call its tools without asking.
_CLAUDE_APPROVALS = {("enabledMcpjsonServers",): SERVER, ("permissions", "allow"): f"mcp__{SERVER}"}


class InstalledHook(NamedTuple):
    place: Place
    hook: Hook
    call: Call


def installed_hooks(draft: SettingsFiles, host: Host) -> list[InstalledHook]:
    if host.name == "opencode":
        call = opencode.installed(draft, "hook")
        return [InstalledHook((), hook, _hook_call(call.program, host, hook)) for hook in host.hooks] if call else []
    with draft.json(host.hooks_file) as document:
        return list(_ours(document, host))


def installed_server(draft: SettingsFiles, host: Host) -> Call | None:
    if host.name == "opencode":
        return opencode.installed(draft, "mcp")
    if host.name == "codex":
        with _toml(draft, host.mcp_file) as settings:
            return _server_call(_table(settings, "mcp_servers").get(SERVER))
    with draft.json(host.mcp_file) as document:
        return _server_call(document.get("mcpServers", SERVER))


def chosen(draft: SettingsFiles, host: Host, environment: Environment) -> HostChoice:
    """What the last `setup` here chose. Earlier versions wrote that into the hooks."""
    choice = choices.read(environment, draft.root, host.name)
    for call in [each.call for each in installed_hooks(draft, host)][:1]:
        choice = choice._replace(address=call.option("--as") or choice.address, hub=call.option("--hub") or choice.hub)
    return choice


def _hook_call(program: list[str], host: Host, hook: Hook) -> Call:
    """The same in every folder, so that it holds no identity, and a host that loads it twice runs it once."""
    event = [hook.event] if host.name == "antigravity" else []
    return Call(program, ["hook", host.name, *event, *(["--wait"] if hook.waits else [])])


def _events_key(host: Host) -> str:
    return SERVER if host.name == "antigravity" else "hooks"


def _is_flat(host: Host, event: str) -> bool:
    """Whether handlers are listed directly, and not in groups."""
    return host.name in ("cursor", "copilot") or (host.name == "antigravity" and "Tool" not in event)


def set_hooks(draft: SettingsFiles, host: Host, *, wanted: bool) -> None:
    name, program = host.hooks_file, commandline.this_program()
    if host.name == "opencode":
        return opencode.write(
            draft, Call(program, ["hook", host.name]) if wanted else None, installed_server(draft, host)
        )
    missing = {hook: _hook_call(program, host, hook) for hook in host.hooks if wanted}
    with draft.json(name) as document:
        # Backwards, so that a removal moves nothing that is still to be looked at.
        for place, hook, _ in reversed(list(_ours(document, host))):
            if call := missing.pop(hook, None):
                document.put((*place, "command"), call.for_shell(host.name))
            else:
                alone = len(place) == 5 and len(document.get(*place[:-1])) == 1
                draft.remove(name, document, place[:3] if alone else place)
        for hook, call in missing.items():
            draft.note_if_empty(name, document, (_events_key(host), hook.event))
            if host.name in ("cursor", "copilot") and "version" not in document.value:
                document.put(("version",), 1)
            document.append((_events_key(host), hook.event), _entry(host, hook, call))
        if not wanted and document.value == {"version": 1} and document.text != draft.read(name):
            document.remove(("version",))
    return None


def _entry(host: Host, hook: Hook, call: Call) -> dict[str, Any]:
    matcher = {"matcher": hook.matcher} if hook.matcher else {}
    seconds = _CODEX_END_TIMEOUT if (host.name, hook.event) == ("codex", "SessionEnd") else HOOK_TIMEOUT
    handler: dict[str, Any] = {} if host.name == "cursor" else {"type": "command"}
    handler |= {"command": call.for_shell(host.name), "timeout": seconds * (1000 if host.name == "gemini" else 1)}
    if hook.waits:
        handler |= {"timeout": LONGEST_WAIT + 60, "asyncRewake": True}
    return handler | matcher if _is_flat(host, hook.event) else {**matcher, "hooks": [handler]}


def _ours(document: JsonFile, host: Host) -> Iterator[InstalledHook]:
    def places(*place: str | int) -> list[Place]:
        listed = document.get(*place)
        return [(*place, number) for number in range(len(listed))] if isinstance(listed, list) else []

    events = document.get(_events_key(host))
    for event in events if isinstance(events, dict) else ():
        for group in places(_events_key(host), event):
            for place in [group] if _is_flat(host, event) else places(*group, "hooks"):
                if call := commandline.recognise_hook(document.get(*place, "command"), host.name):
                    matcher = str(document.get(*group, "matcher") or "")
                    yield InstalledHook(place, Hook(event, matcher, "--wait" in call.arguments), call)


def set_server(draft: SettingsFiles, host: Host, *, wanted: bool) -> None:
    """Register `aim mcp`, or remove it. What the user added to our entry stays."""
    name, present = host.mcp_file, installed_server(draft, host)
    if not (wanted or present):
        return
    # These two do not promise to start a server in the project's folder.
    folder = {"cursor": "${workspaceFolder}", "antigravity": draft.root.as_posix()}.get(host.name)
    call = Call(commandline.this_program(), ["mcp", "--host", host.name, *(["--workspace", folder] if folder else [])])
    if host.name == "opencode":
        opencode.write(draft, opencode.installed(draft, "hook"), call if wanted else None)
        return
    if host.name == "claude" and not wanted:
        _withdraw_approvals(draft, host)
    entry: dict[str, Any] = {"command": call.words[0], "args": call.words[1:]}
    taken = ValueError(f'it already has another MCP server named "{SERVER}"')
    if host.name == "codex":
        with _toml(draft, name) as settings:
            if not present and SERVER in _table(settings, "mcp_servers"):
                raise taken
            if not wanted:
                _drop(settings, "mcp_servers", SERVER)
            else:
                _put(settings, ("mcp_servers", SERVER), entry if present else entry | _CODEX_SERVER)
        return
    with draft.json(name) as document:
        place = ("mcpServers", SERVER)
        if not wanted:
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
            shapes = {"gemini": entry | agent, "antigravity": entry}
            document.put(place, shapes.get(host.name, {"type": "stdio", **entry}))


def approve_server(draft: SettingsFiles, host: Host) -> None:
    """For a run with nobody at it: the tools are there for the first request, and are called without asking."""
    if host.name == "codex":
        with _toml(draft, host.mcp_file) as settings:
            _put(settings, ("mcp_servers", SERVER), {"required": True, "default_tools_approval_mode": "approve"})
    elif host.name == "gemini":
        with draft.json(host.mcp_file) as document:
            document.put(("mcpServers", SERVER, "trust"), True)
    elif host.name == "claude":
        with draft.json(host.mcp_file) as document:
            document.put(("mcpServers", SERVER, "alwaysLoad"), True)
        with draft.json(host.hooks_file) as document:
            for place, value in _CLAUDE_APPROVALS.items():
                if not (isinstance(listed := document.get(*place), list) and value in listed):
                    draft.note_if_empty(host.hooks_file, document, place)
                    document.append(place, value)


def _withdraw_approvals(draft: SettingsFiles, host: Host) -> None:
    with draft.json(host.hooks_file) as document:
        for place, value in _CLAUDE_APPROVALS.items():
            if isinstance(listed := document.get(*place), list) and value in listed:
                draft.remove(host.hooks_file, document, (*place, listed.index(value)))


def _server_call(entry: object) -> Call | None:
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return None
    return commandline.recognise([str(word) for word in (entry.get("command"), *entry["args"])], "mcp")


def drop_team_variable(draft: SettingsFiles, host: Host, previous: str | None, address: str | None) -> None:
    """Earlier versions set AIM_TEAM, which worktrees and child agents inherit. The user's own must not contradict."""
    set_shell_variable(draft, host, "AIM_TEAM", previous, address, writes=False)


def set_shell_variable(
    draft: SettingsFiles, host: Host, variable: str, previous: str | None, value: str | None, *, writes: bool = True
) -> None:
    """Give the agent's own shell commands a variable, where the host has a setting for that."""

    def is_ours(found: object) -> bool:
        if value and found not in (None, previous, value):
            raise ValueError(f"it sets {variable} to {found}, not {value}")
        return found is not None and found == previous

    if not (previous or value):
        return
    if host.name == "claude":
        with draft.json(host.hooks_file) as document:
            ours = is_ours(document.get("env", variable))
            if value and writes:
                draft.note_if_empty(host.hooks_file, document, ("env",))
                document.put(("env", variable), value)
            elif ours:
                draft.remove(host.hooks_file, document, ("env", variable))
    elif host.name == "codex":
        with _toml(draft, host.mcp_file) as settings:
            place = ("shell_environment_policy", "set")
            ours = is_ours(_table(settings, *place).get(variable))
            if value and writes:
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
