"""Putting the briefing where a host reads it: in its instruction file, and as an Agent Skill."""

import re

from aim_cli import output
from aim_cli.hosts import settings
from aim_cli.hosts.catalog import HOSTS, Host
from aim_cli.hosts.settings_files import SettingsFiles
from chalkboard.base import Refused
from chalkboard.mail import briefing

_BEGIN, _END = "<!-- chalkboard -->", "<!-- /chalkboard -->"
_BRIEFING = re.compile(rf"((?:\r?\n)?){_BEGIN}.*?{_END}(?:\r?\n)?", re.DOTALL)
_CLAUDE_RULE = ".claude/rules/chalkboard.md"


def _files(host: Host) -> list[str]:
    return [host.instructions_file, *{"claude": [_CLAUDE_RULE], "opencode": ["CLAUDE.md"]}.get(host.name, [])]


def _holds_rules(draft: SettingsFiles, name: str) -> bool:
    return bool(_BRIEFING.sub("", draft.read(name)).strip())


def briefing_file(draft: SettingsFiles, host: Host) -> str:
    """Never a new file that would switch the project's own off, as CLAUDE.md does to AGENTS.md in Claude Code."""
    if host.name == "claude" and not _holds_rules(draft, "CLAUDE.md"):
        if any((folder / "AGENTS.md").exists() for folder in (draft.root, *draft.root.parents)):
            return _CLAUDE_RULE
    elif host.name == "opencode" and not (draft.root / "AGENTS.md").exists() and _holds_rules(draft, "CLAUDE.md"):
        return "CLAUDE.md"
    return host.instructions_file


def has_briefing(draft: SettingsFiles, host: Host) -> bool:
    return any(_BEGIN in draft.read(name) for name in {host.instructions_file, briefing_file(draft, host)})


def add_briefing(draft: SettingsFiles, host: Host) -> None:
    name = briefing_file(draft, host)
    if host.name == "claude":
        _take_out(draft, "CLAUDE.md" if name == _CLAUDE_RULE else _CLAUDE_RULE)
    text = draft.read(name)
    newline = "\r\n" if "\r\n" in text else "\n"
    later_rules = "@AGENTS.md\n\n" if name == "CLAUDE.md" and not _holds_rules(draft, name) else ""
    section = f"{_BEGIN}\n{later_rules}{briefing.for_instruction_file(output.shell().program)}{_END}\n"
    section = section.replace("\n", newline)
    renewed, found = _BRIEFING.subn(lambda old: old[1] + section, text, count=1)
    draft.write(name, renewed if found else text + (newline if text else "") + section)


def _take_out(draft: SettingsFiles, name: str) -> None:
    text = draft.read(name)
    # The line break before the section is ours only if nothing has been written after it.
    draft.write(name, _BRIEFING.sub(lambda old: old[1] * (old.end() < len(text)), text))


def _skill_file(host: Host) -> str:
    return f"{host.skills_folder}/chalkboard/SKILL.md"


def add_skill(draft: SettingsFiles, host: Host) -> None:
    """A skill of that name that someone else wrote is left as it is."""
    if _BEGIN in (text := draft.read(_skill_file(host))) or not text:
        draft.write(_skill_file(host), f"{briefing.as_skill(output.shell().program)}\n{_BEGIN}\n")


def _is_set_up(draft: SettingsFiles, host: Host) -> bool:
    try:
        return bool(settings.installed_hooks(draft, host))
    except Refused:
        return False


def remove(draft: SettingsFiles, host: Host) -> None:
    """Take out the briefing and the skill, but for what another host that is set up reads too."""
    others = [other for other in HOSTS.values() if other != host and _is_set_up(draft, other)]
    for name in _files(host):
        if not any(name == briefing_file(draft, other) for other in others):
            _take_out(draft, name)
    if _BEGIN in draft.read(_skill_file(host)) and _skill_file(host) not in map(_skill_file, others):
        draft.write(_skill_file(host), "")
