"""A loopback stand-in for GitHub's Issues API, for what Gitea does not do: throttling, lost answers, 410 and 422.

It follows GitHub's documentation; it has not been compared with github.com.
"""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from chalkboard.base.clock import stamp


class Fault(NamedTuple):
    request: str
    status: int
    message: str
    headers: dict
    after_effect: bool


class GitHub:
    token = "stand-in-token-5f2c"
    repository = "acme/tickets"

    def __init__(self):
        self.issues, self.comments, self.requests, self.faults = [], [], [], []
        self.login = "robot"
        self.collaborators = {"robot", "oncall"}
        self.readers = set()  # members of the organisation who may only read
        self.moved_to = None  # after a rename, the URL that stands for the repository in a POST
        self.private = True
        self.has_issues = True
        self.clock_offset = 0
        self.before_answering = lambda request: None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.api_url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._server.shutdown()
        self._server.server_close()

    def now(self):
        return time.time() + self.clock_offset

    def fail(self, request, status, message="", *, headers=None, after_effect=False, times=1):
        """Answer `status` to the next requests that match a pattern such as `POST .*/issues`. Status 0 hangs up."""
        self.faults += [Fault(request, status, message, headers or {}, after_effect)] * times

    def add_issue(self, title, body="", user="oncall", **fields):
        number = len(self.issues) + 1
        issue = {"id": 9000 + number, "number": number, "title": title, "state": "open", "closed_at": None}
        self.issues.append({**issue, **self._post(f"issues/{number}", body, user), **fields})
        return self.issues[-1]

    def add_comment(self, number, body, user="oncall"):
        serial = 500 + len(self.comments)
        comment = {"id": serial, "issue_url": f"{self.api_url}/repos/{self.repository}/issues/{number}"}
        self.comments.append({**comment, **self._post(f"issues/{number}#issuecomment-{serial}", body, user)})
        self.issues[number - 1]["updated_at"] = stamp(self.now())
        return self.comments[-1]

    def close_issue(self, number):
        self.issues[number - 1].update(state="closed", closed_at=stamp(self.now()), updated_at=stamp(self.now()))

    def _post(self, path, body, user):
        return {
            "html_url": f"{self.api_url}/{self.repository}/{path}",
            "body": body,
            "user": {"login": user, "type": "Bot" if user.endswith("[bot]") else "User"},
            "created_at": stamp(self.now()),
            "updated_at": stamp(self.now()),
        }

    def answer(self, request, query, fields):
        with self._lock:
            self.requests.append(request)
            fault = next((fault for fault in self.faults if re.fullmatch(fault.request, request)), None)
            if not fault:
                return self._route(request, query, fields)
            self.faults.remove(fault)
            if fault.after_effect:
                self._route(request, query, fields)
            return fault.status, {"message": fault.message}, fault.headers

    def _route(self, request, query, fields):
        own = f"/repos/{self.repository}"
        if self.moved_to and request.startswith(f"POST {own}"):
            return 307, {"message": "Moved"}, {"Location": self.moved_to + request.removeprefix(f"POST {own}")}
        match re.sub(f"{own}|/repositories/1", "/repo", request).replace(" /", "/").split("/"):
            case ["GET", "user"] if self.login.endswith("[bot]"):
                return 403, {"message": "Resource not accessible by integration"}, {}
            case ["GET", "user"]:
                return 200, {"login": self.login}, {}
            case ["GET", "repo"]:
                url = f"{self.api_url}/{self.repository}"
                return 200, {"private": self.private, "has_issues": self.has_issues, "html_url": url}, {}
            case ["GET", "repo", "assignees"]:
                return self._page([{"login": name} for name in sorted(self.collaborators | self.readers)], query)
            case ["GET", "repo", "collaborators", name] if name in self.collaborators | self.readers:
                return 204, None, {}
            case ["GET", "repo", "collaborators", name, "permission"]:
                permission = "write" if name in self.collaborators else "read" if name in self.readers else "none"
                return 200, {"permission": permission}, {}
            case ["GET", "repo", "issues"]:
                state = query.get("state", "open")
                return self._page([issue for issue in reversed(self.issues) if state in ("all", issue["state"])], query)
            case ["GET", "repo", "issues", "comments"]:
                return self._page(self.comments, query)
            case ["POST", *_] if not self.has_issues:
                return 410, {"message": "Issues are disabled for this repo"}, {}
            case ["POST", *_] if (
                len(fields["body"]) > 65536
                or len(fields.get("title", "")) > 256
                or not self.collaborators.issuperset(fields.get("assignees", ()))
            ):
                return 422, {"message": "Validation Failed"}, {}
            case ["POST", "repo", "issues"]:
                return 201, self.add_issue(user=self.login, **fields), {}
            case ["POST", "repo", "issues", number, "comments"]:
                return 201, self.add_comment(int(number), fields["body"], self.login), {}
        return 404, {"message": "Not Found"}, {}

    def _page(self, items, query):
        items = [item for item in items if item.get("updated_at", "") >= query.get("since", "")]
        page, size = int(query.get("page", 1)), min(100, int(query.get("per_page", 30)))
        more = {"Link": f'<{self.api_url}/?page={page + 1}>; rel="next"'} if len(items) > page * size else {}
        return 200, items[(page - 1) * size : page * size], more


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, url = self.server.github, urlsplit(self.path)
        fields = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = f"{self.command} {url.path}"
        if self.headers.get("Authorization", "").split()[-1:] == [github.token]:
            status, result, headers = github.answer(request, dict(parse_qsl(url.query)), fields)
        else:
            status, result, headers = 401, {"message": "Bad credentials"}, {}
        github.before_answering(request)
        if not status:
            return
        data = b"" if result is None else json.dumps(result).encode()
        self.send_response_only(status)
        for name, value in {
            "Date": self.date_time_string(github.now()),
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET
