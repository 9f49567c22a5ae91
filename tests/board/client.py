"""A real board on loopback, and plain HTTP to it."""

import html
import re
import threading
from base64 import b64decode
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from aim_daemon.board.app import Board

PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")


def by_hand(message_id, to="frontend", body="", **fields):
    """A mail file for `world.commit`."""
    header = {"id": message_id, "from": "visitor", "to": to, "subject": f"About {message_id}", "ack": "false"} | fields
    lines = "".join(f"{key}: {value}\n" for key, value in header.items())
    return {f"inbox/{to}/{message_id}.md": f"---\n{lines}---\n\n{body}"}


def many(number, *arguments, **fields):
    """Mail files m00, m01 and so on."""
    return {path: text for n in range(number) for path, text in by_hand(f"m{n:02}", *arguments, **fields).items()}


class Answer(NamedTuple):
    status: int
    headers: object
    content: bytes

    @property
    def html(self):
        return self.content.decode()

    @property
    def text(self):
        """What a reader sees."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    def links(self):
        return [html.unescape(link) for link in re.findall(r'(?:href|src)="(/[^"#]*)', self.html)]

    def rows(self):
        """The id of each message that is listed."""
        return re.findall(r'href="[^"]*thread\?key=[^"]*#m-([^"]+)"', self.html)

    def link(self, label):
        found = re.search(rf'href="([^"#]*)[^"]*"[^>]*>[^<]*{re.escape(label)}', self.html)
        return found and html.unescape(found[1])

    def field(self, name):
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])


class Client:
    def __init__(self, world, session):
        self.server = world.cleanup.enter_context(serving(Board(session)))
        self.session, self.url, self.root = session, self.server.url, self.server.site.root
        self.cookie = self.proof = ""
        self.port = urlsplit(self.url).port

    def request(self, method, path, body=None, headers=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, {"Cookie": self.cookie} | (headers or {}))
            response = connection.getresponse()
            self.cookie = response.headers.get("Set-Cookie", self.cookie).partition(";")[0]
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, page="", status=200, **query):
        answer = self.request("GET", f"{self.root}/{page}?{urlencode(query)}")
        assert answer.status == status, answer.text
        return answer

    def submit(self, action, headers=None, **fields):
        """Send a form, and follow the redirect if there is one."""
        body = urlencode({"form_token": self.server.site.form_token, "proof": self.proof} | fields)
        sent = {"Content-Type": "application/x-www-form-urlencoded"} | (headers or {})
        return self._post(action, body, sent)

    def upload(self, action, files, **fields):
        """The same, with `files` from name to content."""
        parts = [(f'name="{name}"', text.encode()) for name, text in fields.items()]
        parts += [('name="form_token"', self.server.site.form_token.encode())]
        parts += [(f'name="files"; filename="{name}"', content) for name, content in files.items()]
        body = b"".join(
            f"--cut\r\nContent-Disposition: form-data; {what}\r\n\r\n".encode() + data + b"\r\n" for what, data in parts
        )
        return self._post(action, body + b"--cut--\r\n", {"Content-Type": "multipart/form-data; boundary=cut"})

    def _post(self, action, body, headers):
        answer = self.request("POST", f"{self.root}/{action}", body, headers)
        return self.request("GET", answer.headers["Location"]) if answer.status == 303 else answer


@contextmanager
def serving(board):
    thread = threading.Thread(target=board.run, name="board")
    thread.start()
    try:
        yield board
    finally:
        board._server.should_exit = True
        thread.join()
