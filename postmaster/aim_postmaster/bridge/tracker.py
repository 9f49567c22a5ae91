"""One repository's issues on GitHub, GitHub Enterprise or Gitea. No request is ever sent twice from here."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from github import Auth, Github, GithubException

from aim_postmaster.bridge.access import GITHUB_API
from chalkboard.base import TryLater, one_line
from chalkboard.base.clock import stamp

TIMEOUT = 30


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


def _moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _post(data: dict[str, Any]) -> Post:
    user = data.get("user") or {}
    is_comment = "number" not in data
    return Post(
        int(data["issue_url"].rpartition("/")[2] or 0) if is_comment else data["number"],
        data["html_url"],
        data.get("body") or "",
        user.get("login", ""),
        user.get("type") == "Bot",
        _moment(data["created_at"]),
        data["id"] if is_comment else None,
        _moment(data["closed_at"]) if data.get("state") == "closed" and data.get("closed_at") else None,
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
        self._collaborators: dict[str, bool] = {}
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
        if not isinstance(data, dict) or "private" not in data:
            raise self._not_an_api()
        return Repository(data["private"], data.get("has_issues", True) and not data.get("archived"), data["html_url"])

    @cached_property
    def login(self) -> str | None:
        """Whose token this is. An app's token, such as that of GitHub Actions, is nobody's."""
        found = self._find("/user", absent=(401, 403, 404))
        return str(found["login"]) if found else None

    @cached_property
    def assignable(self) -> frozenset[str]:
        return frozenset(user["login"].lower() for user in self._pages("assignees"))

    def is_collaborator(self, login: str) -> bool:
        # Gitea counts neither the owner nor an organisation's teams as collaborators, but can assign to them.
        if login not in self._collaborators:
            self._collaborators[login] = bool(login) and (
                login.lower() in self.assignable or self._find(f"{self._path}/collaborators/{login}") is not None
            )
        return self._collaborators[login]

    def issues(self, since: float) -> list[Post]:
        """Open and closed issues changed since then. Listed, because search lags behind."""
        listed = self._pages("issues", state="all", since=stamp(since))
        return [_post(issue) for issue in listed if not issue.get("pull_request")]

    def comments(self, since: float) -> list[Post]:
        return [_post(comment) for comment in self._pages("issues/comments", since=stamp(since))]

    def open_issue(self, title: str, body: str, assignees: Sequence[str]) -> Post:
        fields = {"title": title, "body": body, "assignees": list(assignees)}
        return _post(self._call("POST", f"{self._path}/issues", input=fields)[1])

    def comment(self, number: int, body: str) -> Post:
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
            yield from items or ()
            seen += len(items or ())
            if not items or (
                'rel="next"' not in headers.get("link", "") and seen >= int(headers.get("x-total-count", 0))
            ):
                return

    def _call(self, verb: str, path: str, **request: Any) -> tuple[dict[str, Any], Any]:
        try:
            headers, data = self._client.requester.requestJsonAndCheck(verb, path, **request)
        except GithubException as error:
            raise self._explain(error) from None
        except OSError as error:  # what `requests` raises
            cause = f"The tracker at {self._api_url} did not answer ({type(error).__name__})."
            raise TrackerError(cause, "Check the network and the API URL.") from None
        except (ValueError, RuntimeError, AssertionError):  # not JSON, or redirected to another server
            raise self._not_an_api() from None
        if date := headers.get("date"):
            self._clock = (parsedate_to_datetime(date).timestamp(), time.monotonic())
        return headers, data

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
    401: "Put a valid token in GITHUB_TOKEN.",
    403: "Use a token that may write issues there.",
    404: "Check the repository's name, the API URL, and that the token may see it.",
    410: "Switch issues on in that repository's settings, or set bridge.repository to another.",
}
