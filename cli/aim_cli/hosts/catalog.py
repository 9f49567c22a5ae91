"""What differs between the hosts: their files, their names for events, and the shape of an answer."""

from typing import Any, NamedTuple

from aim_cli.hosts.quick import BEFORE_TOOL, HostEvent


class Hook(NamedTuple):
    event: str
    matcher: str = ""
    waits: bool = False


class Host(NamedTuple):
    name: str
    title: str
    hooks_file: str
    mcp_file: str
    instructions_file: str
    hooks: tuple[Hook, ...]
    approval: str
    skills_folder: str = ".agents/skills"
    shell_knows_session: bool = True  # whether a command that the agent runs can tell which session it is in


def _hooks(events: str) -> tuple[Hook, ...]:
    return tuple(map(Hook, events.split()))


_LIKE_CLAUDE = _hooks("SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SessionEnd")

HOSTS = {
    host.name: host
    for host in (
        Host(
            "claude",
            "Claude Code",
            ".claude/settings.local.json",
            ".mcp.json",
            "CLAUDE.md",
            (*_LIKE_CLAUDE, Hook("Stop", waits=True)),
            "Start a new session, and approve the chalkboard MCP server when asked.",
            skills_folder=".claude/skills",
        ),
        Host(
            "codex",
            "Codex",
            ".codex/hooks.json",
            ".codex/config.toml",
            "AGENTS.md",
            _LIKE_CLAUDE,
            "Trust this project in Codex and approve the hooks in /hooks; until then Codex skips them.",
        ),
        Host(
            "gemini",
            "Gemini CLI",
            ".gemini/settings.json",
            ".gemini/settings.json",
            "GEMINI.md",
            (
                *_hooks("SessionStart BeforeAgent BeforeTool AfterTool AfterAgent SessionEnd"),
                # With the trigger "auto" this fires on every turn, whether or not anything is then compressed.
                Hook("PreCompress", "manual"),
            ),
            "Start a new session in a folder that Gemini CLI trusts.",
        ),
        Host(
            "cursor",
            "Cursor",
            ".cursor/hooks.json",
            ".cursor/mcp.json",
            "AGENTS.md",
            _hooks("sessionStart beforeSubmitPrompt preToolUse postToolUse stop preCompact sessionEnd"),
            "Start a new chat, and enable the chalkboard MCP server in Cursor's settings.",
            shell_knows_session=False,
        ),
        Host(
            "copilot",
            "Copilot CLI",
            ".github/hooks/chalkboard.json",
            ".github/mcp.json",
            "AGENTS.md",
            (*_LIKE_CLAUDE, Hook("PreCompact")),
            "Start a new session in a folder that Copilot CLI trusts.",
        ),
        Host(
            "opencode",
            "OpenCode",
            ".opencode/plugins/chalkboard.js",
            ".opencode/plugins/chalkboard.js",
            "AGENTS.md",
            (*_LIKE_CLAUDE, Hook("PreCompact"), Hook("Stop", waits=True)),
            "Start OpenCode again.",
        ),
        Host(
            "antigravity",
            "Antigravity",
            ".agents/hooks.json",
            ".agents/mcp_config.json",
            "AGENTS.md",
            (Hook("PreInvocation"), Hook("PreToolUse", "*"), Hook("Stop")),
            "Start a new conversation.",
            shell_knows_session=False,
        ),
    )
}


def can_speak(host: str, moment: str) -> bool:
    """Whether the host passes an answer at this moment on to its agent."""
    return moment not in ("compact", "end") and not (moment == "prompt" and host in ("cursor", "copilot"))


def answer(event: HostEvent, text: str) -> dict[str, Any]:
    """`text` as the host wants it. Before a tool it denies the call, and at a stop it keeps the agent going."""
    host, denies, stops = event.host, event.moment in BEFORE_TOOL, event.moment == "stop"
    if host == "opencode":  # our own plugin reads it
        return {"text": text}
    if host == "cursor":
        if denies:
            return {"permission": "deny", "agent_message": text, "user_message": text}
        return {"followup_message" if stops else "additional_context": text}
    if stops:
        return {"decision": {"gemini": "deny", "antigravity": "continue"}.get(host, "block"), "reason": text}
    if denies and host in ("gemini", "antigravity"):
        return {"decision": "deny", "reason": text}
    if host == "antigravity":
        return {"injectSteps": [{"ephemeralMessage": text}]}
    said = {"permissionDecision": "deny", "permissionDecisionReason": text} if denies else {"additionalContext": text}
    return said if host == "copilot" else {"hookSpecificOutput": {"hookEventName": event.name, **said}}
