"""Where the tracker is and how to get in. A hub never chooses the address that receives the token."""

import re
import subprocess
from urllib.parse import urlsplit

from chalkboard.base import Environment, Refused, TryLater
from chalkboard.git.location import Location, canonical
from chalkboard.rules.postmaster_policy import Bridge

GITHUB_API = "https://api.github.com"


def api_url(environment: Environment, chosen: str | None) -> str:
    """`chosen`, else the environment's or the user's, else GitHub's. Actions runners set GITHUB_API_URL themselves."""
    url = (
        chosen
        or environment.get("AIM_API_URL")
        or user_setting(environment, "api_url")
        or environment.get("GITHUB_API_URL")
    )
    url = (url or GITHUB_API).strip()
    if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[\w./~-]*)?", url):
        hint = "Write it like https://git.example.com/api/v1, with no user name or token in it."
        raise Refused("The tracker's API URL is not a plain http(s) URL.", hint)
    return url.rstrip("/")


def web_host(url: str) -> str:
    """The host on which the repositories of the API at `url` live."""
    host = urlsplit(url).hostname or ""
    return host.removeprefix("api.") if host == "api.github.com" or host.endswith(".ghe.com") else host


def hosted_repository(hub: Location, url: str) -> str | None:
    """The hub's own `owner/name`, if it lives on the server whose API is at `url`."""
    host, *path = (canonical(hub.urls[0]) or "").split("/")
    name = "/".join(path[-2:])
    on_that_server = re.sub(r"^ssh\.|:\d+$", "", host) == web_host(url)
    return name if on_that_server and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) else None


def find_token(environment: Environment, url: str) -> str:
    token = environment.get("GITHUB_TOKEN").strip() or environment.get("GH_TOKEN").strip() or _ask_gh(environment, url)
    if not token:
        raise TryLater(
            "The bridge has no token.", "Set GITHUB_TOKEN or GH_TOKEN, or run: gh auth login", code="no_token"
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise TryLater(
            "The token holds spaces or unusual characters.", "Copy it into GITHUB_TOKEN again.", code="no_token"
        )
    return token


def _ask_gh(environment: Environment, url: str) -> str:
    if not (gh := environment.which("gh")):
        return ""
    command = [gh, "auth", "token", "--hostname", web_host(url)]
    try:
        answer = subprocess.run(
            command, env=environment.variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if answer.returncode else answer.stdout.strip()


def repository(hub: Location, policy: Bridge, url: str) -> str:
    if found := policy.repository or hosted_repository(hub, url):
        return found
    raise Refused(
        f"The bridge has no repository to file in: the hub is not on {web_host(url)}.",
        "Set bridge.repository in the hub's policy, or give the hub's own server with --api-url or AIM_API_URL.",
        code="no_tracker",
    )


def user_setting(environment: Environment, key: str) -> str | None:
    """From the `postmaster` section of the user's own settings.json."""
    section = environment.user_settings().get("postmaster") or {}
    if not isinstance(section, dict) or not isinstance(value := section.get(key), str | None):
        hint = 'Write it like "postmaster": {"api_url": "https://HOST/api/v1", "notify": "COMMAND"}.'
        raise Refused("postmaster in settings.json is not understood.", hint, code="bad_config")
    return value
