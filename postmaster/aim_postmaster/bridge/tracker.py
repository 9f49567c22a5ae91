"""One repository's issues on GitHub, GitHub Enterprise or Gitea. No request that it may have acted on is repeated."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin

from github import Auth, Github, GithubException

from aim_postmaster.bridge.access import GITHUB_API
from chalkboard.base import TryLater, one_line
from chalkboard.base.clock import stamp

TIMEOUT = 30
_REDIRECTS = 3


class TrackerError(TryLater):
    code = "tracker"
    status = 0

    @property
    def about_the_text(self) -> bool:
        """Whether the tracker turned down this one issue or comment, and might take others."""
        return self.status in (400, 413, 422, 423)

    @property
    def may_have_landed(self) -> bool:
        return self.status == 0 or self.status >= 500


class Throttled(TrackerError):
    code = "throttled"
    status = 429
    wait: float | None = None
    """The seconds that the tracker asked for, if it said."""


class Repository(NamedTuple):
    private: bool
    has_issues: bool
    url: str


class Post(NamedTuple):
    """An issue, or a comment on issue `number`."""

    number: int
    url: str
    body: str
    author: str
    by_app: bool
    created: float
    comment_id: int | None = None
    closed: float | None = None
    edited: bool = False  # a comment's text has changed since it was posted


def _moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _post(data: dict[str, Any]) -> Post:
    user = data.get("user") or {}
    is_comment = "number" not in data
    return Post(
        int(data["issue_url"].rpartition("/")[2] or 0) if is_comment else int(data["number"]),
        _text(data["html_url"]),
        _text(data.get("body") or ""),
        _text(user.get("login", "")),
        user.get("type") == "Bot",
        _moment(data["created_at"]),
        data["id"] if is_comment else None,
        _moment(data["closed_at"]) if data.get("state") == "closed" and data.get("closed_at") else None,
        is_comment and data.get("updated_at", data["created_at"]) != data["created_at"],
    )


class Tracker:
    """Uses PyGithub's requester and not its objects, whose lists stop after one page on Gitea and whose attributes
    cost a request each."""

    def __init__(self, api_url: str, token: str, repository: str) -> None:
        self.repository = repository
        self._api_url = api_url
        self._token = token
        self._path = f"/repos/{repository}"
        self._clock = (time.time(), time.monotonic())
        self._writers: dict[str, bool] = {}
        self._client = Github(
            auth=Auth.Token(token),
            base_url=api_url,
            timeout=TIMEOUT,
            retry=None,  # the default repeats a POST after a 502, which files the issue again
            seconds_between_requests=None,
            seconds_between_writes=1 if api_url == GITHUB_API else None,
        )

    def close(self) -> None:
        self._client.close()

    def now(self) -> float:
        """The time by the tracker's clock, which all postmasters share."""
        return self._clock[0] + time.monotonic() - self._clock[1]

    def describe(self, repository: str | None = None) -> Repository:
        data = self._call("GET", f"/repos/{repository or self.repository}")[1]
        with self._reading():
            has_issues = data.get("has_issues", True) and not data.get("archived")
            return Repository(data["private"], has_issues, _text(data["html_url"]))

    @cached_property
    def login(self) -> str | None:
        """Whose token this is. An app's token, such as that of GitHub Actions, is nobody's."""
        found = self._find("/user", absent=(401, 403, 404))
        with self._reading():
            return _text(found["login"]) if found else None

    @cached_property
    def assignable(self) -> frozenset[str]:
        with self._reading():
            return frozenset(user["login"].lower() for user in self._pages("assignees"))

    def is_member(self, login: str) -> bool:
        """Enough to be another postmaster, since filing an issue takes only the right to read."""
        return login.lower() in self.assignable or self.can_write(login)

    def is_a_postmasters(self, post: Post) -> bool:
        """Anyone can open an issue in a public repository, with any text."""
        return post.by_app or post.author == self.login or self.is_member(post.author)

    def can_write(self, login: str) -> bool:
        """GitHub counts as a collaborator, and can assign to, any member of the organisation who may only read."""
        if login not in self._writers:
            self._writers[login] = bool(login) and self._permission(login) in ("write", "admin", "owner")
        return self._writers[login]

    def _permission(self, login: str) -> str:
        try:
            found = self._find(f"{self._path}/collaborators/{quote(login, '')}/permission")
        except TrackerError as error:
            if error.status != 403 or not self._api_url.endswith("/api/v1"):
                raise
            # Gitea tells only a repository's administrators. Whom it can assign to is the nearest that others learn.
            return "write" if login.lower() in self.assignable else "none"
        with self._reading():
            return "none" if found is None else _text(found["permission"])

    def issues(self, since: float) -> list[Post]:
        """Open and closed issues changed since then. Listed, because search lags behind."""
        listed = self._pages("issues", state="all", since=stamp(since))
        with self._reading():
            return [_post(issue) for issue in listed if not issue.get("pull_request")]

    def comments(self, since: float) -> list[Post]:
        with self._reading():
            return [_post(comment) for comment in self._pages("issues/comments", since=stamp(since))]

    def open_issue(self, title: str, body: str, assignees: Sequence[str]) -> Post:
        fields = {"title": title, "body": body, "assignees": list(assignees)}
        with self._reading():
            return _post(self._call("POST", f"{self._path}/issues", input=fields)[1])

    def comment(self, number: int, body: str) -> Post:
        with self._reading():
            return _post(self._call("POST", f"{self._path}/issues/{number}/comments", input={"body": body})[1])

    def _find(self, path: str, absent: tuple[int, ...] = (404,)) -> dict[str, Any] | None:
        try:
            return self._call("GET", path)[1] or {}
        except TrackerError as error:
            if error.status in absent:
                return None
            raise

    def _pages(self, name: str, **query: str) -> Iterator[dict[str, Any]]:
        seen = 0
        for page in count(1):
            paging = {"page": page, "per_page": 100, "limit": 50}  # GitHub reads `per_page`, Gitea `limit`
            headers, items = self._call("GET", f"{self._path}/{name}", parameters={**query, **paging})
            if not isinstance(items, list | None):
                raise self._not_an_api()
            yield from items or ()
            seen += len(items or ())
            if not items or (
                'rel="next"' not in headers.get("link", "") and seen >= int(headers.get("x-total-count", 0))
            ):
                return

    def _call(self, verb: str, path: str, **request: Any) -> tuple[dict[str, Any], Any]:
        try:
            headers, data = self._request(verb, path, request)
        except GithubException as error:
            raise self._explain(error) from None
        except OSError as error:  # what `requests` raises
            cause = f"The tracker at {self._api_url} did not answer ({type(error).__name__})."
            raise TrackerError(cause, "Check the network and the API URL.") from None
        except (ValueError, RuntimeError, AssertionError):  # not JSON, or redirected to another server
            raise self._not_an_api() from None
        with suppress(KeyError, ValueError):
            self._clock = (parsedate_to_datetime(headers["date"]).timestamp(), time.monotonic())
        return headers, data

    def _request(self, verb: str, path: str, request: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """After a repository is renamed, a POST is answered with 307, which PyGithub would take for a success."""
        for _ in range(_REDIRECTS + 1):
            status, headers, text = self._client.requester.requestJson(verb, path, **request)
            moved = urljoin(self._api_url, headers.get("location", ""))
            if status not in (307, 308) or not moved.startswith(f"{self._api_url}/"):  # the token goes nowhere else
                break
            path, request = moved.removeprefix(self._api_url), {"input": request.get("input")}
        if status < 300:
            return headers, json.loads(text or "null")
        data = None
        with suppress(ValueError):
            data = json.loads(text)
        raise GithubException(status, data, headers)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """For taking an answer apart: it may be JSON of any other shape."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._not_an_api() from None

    def _not_an_api(self) -> TrackerError:
        hint = "The API URL ends in /api/v3 on GitHub Enterprise Server and /api/v1 on Gitea."
        return TrackerError(f"{self._api_url} did not answer as an issue tracker's API.", hint)

    def _explain(self, error: GithubException) -> TrackerError:
        headers = {name.lower(): value for name, value in (error.headers or {}).items()}
        said = str(error.data.get("message") or "") if isinstance(error.data, dict) else ""
        said = one_line(said.replace(self._token, "***"), 200).rstrip(".")
        cause = f"The tracker answered {error.status} for {self.repository}" + (f": {said}." if said else ".")
        spent = headers.get("x-ratelimit-remaining") == "0"
        if error.status == 429 or (error.status == 403 and (spent or "retry-after" in headers or "rate limit" in said)):
            throttled = Throttled(cause, "Filing resumes by itself.")
            if headers.get("retry-after", "").isdecimal():
                throttled.wait = float(headers["retry-after"])
            elif spent and headers.get("x-ratelimit-reset", "").isdecimal():
                throttled.wait = max(1, float(headers["x-ratelimit-reset"]) - self.now())
            return throttled
        failure = TrackerError(cause, _CURES.get(error.status, "The next sweep tries again."))
        failure.status = error.status
        return failure


_CURES = {
    **dict.fromkeys((307, 308), "It has moved: put its new name in bridge.repository, or correct the API URL."),
    401: "Put a valid token in GITHUB_TOKEN.",
    403: "Use a token that may write issues there.",
    404: "Check the repository's name, the API URL, and that the token may see it.",
    410: "Switch issues on in that repository's settings, or set bridge.repository to another.",
}
