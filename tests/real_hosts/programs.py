"""The real hosts: their versions, how each is pointed at the stand-in model, and what it calls its tools."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.real_hosts import isolation
from tests.real_hosts.model import Call

INSTALLED = Path(__file__).parents[2] / ".hosts"
PATIENCE = 180


class Program:
    name = package = instructions = shell_tool = ""
    headless = interactive = ()
    ready = ""  # shown once it takes a prompt

    def __init__(self, model, home, variables):
        self.model, self.home = model, home
        path = [INSTALLED / "node_modules" / ".bin", Path(sys.executable).parent, os.environ["PATH"]]
        (temporary := home.parent / "temporary").mkdir(exist_ok=True)
        # Built from nothing, so that no key or login of the developer's reaches a host.
        self.env = {"PATH": os.pathsep.join(map(str, path)), "HOME": str(home), "TMPDIR": str(temporary), **variables}
        self.env |= {"LANG": "C.UTF-8", "TERM": "xterm-256color", "SHELL": "/bin/bash"}

    def trust(self, *folders):
        """Write the user's settings: the model's address, and what a person would have approved in `folders`."""

    def save(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def start(self, folder, *arguments, **streams):
        isolation.require(self.env["HOME"])
        return subprocess.Popen([self.name, *arguments], cwd=folder, env=self.env | {"PWD": str(folder)}, **streams)

    def command(self, folder, *arguments):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with self.start(folder, *arguments, text=True, **streams) as process:
            try:
                printed = process.communicate(timeout=PATIENCE)[0]
            finally:
                process.kill()
        assert process.returncode == 0, printed
        return printed

    def run(self, folder, *script):
        """One prompt with nobody at the terminal. Gives all that the model had been told by the end."""
        self.model.play(*script)
        printed = self.command(folder, *self.headless, "Do the work.")
        assert (self.model.missing, self.model.script) == ([], []), f"{self.model.missing}\n{printed}"
        return self.model.heard()

    def send(self, **arguments):
        """The steps that call our MCP tool."""
        return [Call("send", arguments)]

    def shell(self, line):
        return Call(self.shell_tool, {"command": line, "description": "Run it"})


class Claude(Program):
    name, package = "claude", "@anthropic-ai/claude-code@2.1.358"
    instructions, shell_tool = "AGENTS.md", "Bash"
    ready = "shift+tab"
    headless = ("--allowedTools", "Bash,Write,mcp__chalkboard,mcp__plugin_chalkboard_chalkboard", "-p")

    def trust(self, *folders):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_AUTH_TOKEN": "none"}
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "false"}
        # After five seconds it would ask the model without our tools, and the stand-in cannot ask to wait for them.
        self.env |= {"MCP_CONNECT_TIMEOUT_MS": "60000", "MCP_TIMEOUT": "60000"}
        projects = {str(folder): {"hasTrustDialogAccepted": True} for folder in folders}
        self.save(".claude.json", {"hasCompletedOnboarding": True, "projects": projects})
        self.save(".claude/settings.json", {"enabledMcpjsonServers": ["chalkboard"]})

    def write(self, path):
        return Call("Write", {"file_path": str(path), "content": "x"})


class Codex(Program):
    name, package, instructions = "codex", "@openai/codex@0.177.3", "AGENTS.md"
    interactive = ("--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "--model", "stand-in")
    headless, ready = ("exec", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"), "stand-in default"

    def trust(self, *folders):
        provider = f'name = "stand-in"\nbase_url = "{self.model.url}/v1"\nwire_api = "responses"\n'
        projects = "".join(f'[projects."{folder}"]\ntrust_level = "trusted"\n' for folder in folders)
        model = 'model = "gpt-5.5"\nmodel_provider = "stand-in"\ncheck_for_update_on_startup = false\n'
        self.save(".codex/config.toml", f"{model}[model_providers.stand-in]\n{provider}{projects}")

    def send(self, **arguments):
        return [Call("tool_search", {"query": "chalkboard send mail"}), *super().send(**arguments)]

    def shell(self, line):
        return Call("exec_command", {"cmd": line, "login": False, "yield_time_ms": 30_000})

    def write(self, path):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n")


class Gemini(Program):
    name, package = "gemini", "@google/gemini-cli@0.72.0"
    instructions, shell_tool = "GEMINI.md", "run_shell_command"
    interactive, ready = ("--model", "gemini-2.5-flash"), "Type your message"
    headless = (*interactive, "--yolo", "-p")

    def trust(self, *folders):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "none"}
        private = {"privacy": {"usageStatisticsEnabled": False}}
        self.save(".gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}, **private})
        self.save(".gemini/trustedFolders.json", dict.fromkeys(map(str, folders), "TRUST_FOLDER"))

    def write(self, path):
        return Call("write_file", {"file_path": str(path), "content": "x"})


class Copilot(Program):
    name, package = "copilot", "@github/copilot@1.0.102"
    instructions, shell_tool = "AGENTS.md", "bash"
    headless = ("--trust-folder", "--allow-all-tools", "-p")
    ready = "commands"

    def trust(self, *folders):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1"}
        self.env |= {"COPILOT_MODEL": "stand-in"}
        self.save(".copilot/config.json", {"trustedFolders": list(map(str, folders))})

    def write(self, path):
        return Call("create", {"path": str(path), "file_text": "x"})


class OpenCode(Program):
    name, package = "opencode", "opencode-ai@1.19.5"
    instructions, shell_tool = "AGENTS.md", "bash"
    headless, ready = ("run",), "Ask anything"

    def trust(self, *folders):
        self.env |= {f"OPENCODE_DISABLE_{part}": "1" for part in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}
        # Before it loads a plugin it tries to install a package of typings, which must fail at once.
        self.env |= {"npm_config_offline": "true"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{self.model.url}/v1"}}
        settings = {"model": "stand-in/m", "provider": {"stand-in": provider | {"models": {"m": {}}}}}
        self.save(".config/opencode/opencode.json", settings)

    def write(self, path):
        return Call("write", {"filePath": str(path), "content": "x"})


PROGRAMS = {program.name: program for program in (Claude, Codex, Gemini, Copilot, OpenCode)}
