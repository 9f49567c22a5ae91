"""A stand-in for an agent host, speaking the events and reading the answers that its documentation gives."""

import io
import json
from contextlib import redirect_stdout

from aim_cli.hosts import quick

_CLAUDE = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", None]
EVENTS = {
    host: dict(zip(["start", "prompt", "edit", "tool", "stop", "compact"], names, strict=True))
    for host, names in {
        "claude": _CLAUDE,
        "codex": _CLAUDE,
        "gemini": ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "PreCompress"],
        "cursor": ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop", "preCompact"],
    }.items()
}


class Session:
    def __init__(self, agent, host="claude", name="one", options=()):
        self.agent, self.host, self.name, self.options = agent, host, name, list(options)

    def fields(self, moment, **more):
        folder = str(self.agent.folder)
        common = {"session_id": self.name, "cwd": folder}
        if self.host == "cursor":
            common = {"conversation_id": self.name, "workspace_roots": [folder], "cursor_version": "2.4"}
        return {"hook_event_name": EVENTS[self.host][moment], **common, **more}

    def event(self, moment, **more):
        return quick.HostEvent([self.host, *self.options], self.fields(moment, **more))

    def answer(self, moment, **more):
        """What the hook prints, run in this process, stamp and all."""
        printed = io.StringIO()
        with self.agent.active(cwd=self.agent.world.root), redirect_stdout(printed):
            assert quick.answer(self.event(moment, **more)) == 0
        return json.loads(printed.getvalue() or "{}")

    def hear(self, moment, **more):
        """The text that reaches the agent."""
        answer = self.answer(moment, **more)
        said = answer.get("hookSpecificOutput", answer)
        keys = ("additionalContext", "additional_context", "reason", "followup_message", "permissionDecisionReason")
        return next((said[key] for key in (*keys, "agent_message") if key in said), "")

    def run(self, moment, *options, **more):
        """The hook as a real process."""
        return self.agent.run("hook", self.host, *options, stdin=json.dumps(self.fields(moment, **more)).encode())
