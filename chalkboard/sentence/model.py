"""Choosing a language model and getting its answer, from an OpenAI-compatible endpoint or a command."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from chalkboard.base import Environment, Refused, TryLater, one_line

WITHOUT_MODEL = "Nothing was sent. Check the model, or add --no-model to use the built-in rules."
_LONGEST_ANSWER = 1024 * 1024
_PATIENCE = 120.0


class Endpoint(NamedTuple):
    url: str
    name: str = ""
    token: str = ""
    timeout: float = _PATIENCE

    @property
    def label(self) -> str:
        return f"{self.name or 'the model'} at {urlsplit(self.url).netloc}"

    def answer(self, instructions: str, request: str, schema: dict[str, Any]) -> str:
        reply = self._post(
            {
                "model": self.name or "default",
                "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": request}],
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "mail", "strict": True, "schema": schema},
                },
            }
        )
        try:
            content = json.loads(reply)["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            content = None
        if not isinstance(content, str):
            raise Refused(f"The answer from {self.label} is not a chat completion.", WITHOUT_MODEL, code="model_failed")
        return content

    def _post(self, payload: dict[str, Any]) -> bytes:
        import http.client
        import urllib.error
        import urllib.request

        parts = urlsplit(self.url)
        path = (parts.path.rstrip("/") or "/v1").removesuffix("/chat/completions") + "/chat/completions"
        request = urllib.request.Request(
            parts._replace(path=path).geturl(), json.dumps(payload).encode(), {"Content-Type": "application/json"}
        )
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        # A proxy cannot reach a model on this machine.
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))
        try:
            with opener.open(request, timeout=self.timeout) as response:
                return bytes(response.read(_LONGEST_ANSWER))
        except urllib.error.HTTPError as error:
            said = ""
            with suppress(OSError, http.client.HTTPException), error:
                said = error.read(4096).decode(errors="replace")
            cause = one_line(said.replace(self.token, "***") if self.token else said, 200)
            failure = TryLater if error.code == 429 or error.code >= 500 else Refused
            raise failure(f"HTTP {error.code} from {self.label}: {cause}", WITHOUT_MODEL, code="model_failed") from None
        except (OSError, http.client.HTTPException) as error:
            reason = one_line(str(getattr(error, "reason", error)), 200)
            raise TryLater(f"No answer from {self.label} ({reason}).", WITHOUT_MODEL, code="model_failed") from None


class Command(NamedTuple):
    words: tuple[str, ...]
    environment: Environment
    timeout: float = _PATIENCE

    @property
    def label(self) -> str:
        return f"the command {Path(self.words[0]).name}"

    def answer(self, instructions: str, request: str, schema: dict[str, Any]) -> str:
        program = self.environment.which(self.words[0])
        if not program:
            raise Refused(f"The model command {self.words[0]!r} was not found.", WITHOUT_MODEL, code="model_failed")
        words = [
            str(path) if os.path.isfile(path := self.environment.folder / word) else word
            for word in (program, *self.words[1:])
        ]
        prompt = f"{instructions}\n\nJSON Schema of your answer:\n{json.dumps(schema)}\n\nRequest:\n{request}\n"
        # Inside the workspace, an agent CLI would run our hooks and read this team's mail where nobody sees it.
        variables = {
            name: value for name, value in self.environment.variables.items() if name not in ("AIM_HUB", "AIM_TEAM")
        }
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            # Files rather than pipes, which a grandchild could hold open past the deadline.
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            try:
                status = subprocess.run(
                    words,
                    input=prompt.encode(),
                    stdout=output,
                    stderr=errors,
                    cwd=folder,
                    env=variables,
                    timeout=self.timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                cause = f"No answer from {self.label} in {self.timeout:g} s."
                raise TryLater(cause, WITHOUT_MODEL, code="model_failed") from None
            stream = errors if status else output
            stream.seek(0)
            said = stream.read(_LONGEST_ANSWER).decode(errors="replace")
        if status:
            cause = f"Exit status {status} from {self.label}: {one_line(said.strip()[-200:]) or 'no message'}"
            raise Refused(cause, WITHOUT_MODEL, code="model_failed")
        return said


Model = Endpoint | Command


def choose(environment: Environment, *, url: str = "", name: str = "", command: str = "") -> Model | None:
    """The model named by these arguments, else by the environment, else by the user's own settings."""
    saved = environment.user_settings().get("model", {})
    if not isinstance(saved, dict):
        raise _misconfigured('"model" in settings.json must be an object with "url" or "command".')
    timeout = saved.get("timeout", _PATIENCE)
    if type(timeout) not in (int, float) or not 0 < timeout <= 3600:
        raise _misconfigured('"model.timeout" in settings.json must be a number of seconds, up to 3600.')
    inherited = {key: environment.get(f"AIM_MODEL_{key.upper()}") for key in ("url", "command", "name", "token")}
    for source in ({"url": url, "command": command}, inherited, saved):
        if source.get("url") and source.get("command"):
            raise _misconfigured("The model has both a URL and a command; choose one.")
        if source.get("command"):
            return Command(_words(source["command"]), environment, timeout)
        if source.get("url"):
            # A saved token belongs to the saved URL and goes nowhere else.
            own = saved if source["url"] == saved.get("url") else {}
            name = name or inherited["name"] or own.get("name", "")
            return _endpoint(source["url"], name, inherited["token"] or own.get("token", ""), timeout)
    if name or saved:
        raise _misconfigured('The model needs a URL or a command: --model-url, or "url" or "command" in settings.json.')
    return None


def _endpoint(url: object, name: object, token: object, timeout: float) -> Endpoint:
    if not (isinstance(url, str) and isinstance(name, str) and isinstance(token, str)):
        raise _misconfigured('The model\'s "url", "name" and "token" must be text.')
    url, token = url.strip(), token.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isascii()
    except ValueError:
        usable = False
    if not usable or "@" in parts.netloc:
        raise _misconfigured("The model's URL must look like http://localhost:11434/v1, with no password in it.")
    if not (token.isascii() and token.isprintable()):
        raise _misconfigured("The model's token holds characters that HTTP cannot carry.")
    return Endpoint(url, name, token, timeout)


def _words(command: object) -> tuple[str, ...]:
    if isinstance(command, str):
        try:
            # Backslashes separate folders on Windows.
            command = shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
        except ValueError as error:
            raise _misconfigured(f"The model command cannot be split into words ({error}).") from None
    if not (isinstance(command, list) and command and all(isinstance(word, str) for word in command)):
        raise _misconfigured("The model command must be a command line or a list of words.")
    return tuple(command)


def _misconfigured(cause: str) -> Refused:
    return Refused(cause, "Correct it, or add --no-model to use the built-in rules.", code="bad_model_settings")
