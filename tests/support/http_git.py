"""`git http-backend` on loopback, with the faults that a real host can have."""

import base64
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def setup(self):
        super().setup()
        self.server.connections += 1
        time.sleep(self.server.connection_delay)

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", str(len(body)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        server, body = self.server, self._body()
        path, _, query = self.path.partition("?")
        is_push = path.endswith("git-receive-pack") and len(body) > 4
        if server.hang:
            server.closing.wait(60)
            self.close_connection = True
            return
        if server.status:
            self._answer(server.status, server.headers.items())
            return
        if server.login and self.headers.get("Authorization") != "Basic " + base64.b64encode(server.login).decode():
            self._answer(401, [("WWW-Authenticate", 'Basic realm="hub"')])
            return
        server.before_request(self.path)
        if is_push:
            server.pushes += 1
            time.sleep(server.push_delay)
            server.before_push()
        environment = {
            "PATH": os.environ["PATH"],
            "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),
            "GIT_PROJECT_ROOT": str(server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tester",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
        server.before_answer(self.command, self.path)
        if is_push and server.lost_answers:
            server.lost_answers -= 1
            self._answer(502)
            return
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        self._answer(int(headers.pop("Status", "200")[:3]), headers.items(), content)

    do_POST = do_GET


class GitServer(ThreadingHTTPServer):
    request_queue_size = 128
    connections = pushes = 0
    connection_delay = push_delay = 0.0
    lost_answers = 0  # this many pushes land, but are answered with 502
    status = None  # answer everything with this
    login = None  # b"user:password"
    hang = False

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.headers = {}  # sent with `status`
        self.closing = threading.Event()
        self.before_push = lambda: None
        self.before_request = lambda path: None
        self.before_answer = lambda method, path: None  # Git has done its work

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
