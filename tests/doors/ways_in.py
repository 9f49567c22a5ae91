"""The four ways in, behind the same few methods. Each gives the JSON that the command would, or {"refused": code}."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from aim_cli import relay
from chalkboard import Draft, PostOffice, Refused
from chalkboard.sandbox import requests
from tests.support.world import wait_until


def post_office(agent, **options):
    return PostOffice(folder=agent.folder, environment=os.environ | agent.env, **options)


@contextmanager
def mcp_tools(agent):
    """A function that calls a tool of `agent`'s server, which runs in this process, with the SDK's own client."""
    pytest.importorskip("mcp", reason="the mcp extra is not installed")
    from anyio.from_thread import start_blocking_portal
    from mcp import Client

    from aim_daemon.mcp.server import Server
    from aim_daemon.mcp.workers import Workers

    session = agent.session()
    with (
        closing(Workers(lambda: session)) as workers,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(Server(workers))) as client,
    ):
        yield lambda tool, **arguments: portal.call(client.call_tool, tool, arguments).structured_content


def _or_refusal(answer):
    return {"refused": answer["error"]["code"]} if "error" in answer else answer


class Command:
    def __init__(self, agent):
        self.agent, self.env = agent, {}

    def _mail(self, *words):
        return _or_refusal(self.agent.json("mail", *words, status=None, env=self.env))

    def send(self, to, subject, body, seal=False, supersedes=None):
        return self._mail(
            "send", to, subject, body, *["--seal"] * seal, *["--supersedes", supersedes] * bool(supersedes)
        )

    def reply(self, message_id, body):
        return self._mail("reply", message_id, body)

    def withdraw(self, message_id):
        return self._mail("withdraw", message_id)

    def ack(self, message_id, note):
        return self._mail("ack", message_id, "--note", note)

    def list(self):
        return self._mail("list")

    def check(self):
        return self._mail("check")

    def read(self, message_id):
        return self._mail("read", message_id)

    def thread(self, message_id):
        return self._mail("thread", message_id)

    def search(self, text):
        return self._mail("search", text)


class Sandbox(Command):
    """The command with a state folder that nobody can write. A thread serves it as a daemon would."""

    def __init__(self, agent):
        super().__init__(agent)
        (agent.world.root / "a-file").touch()
        self.env = {"AIM_STATE_DIR": str(agent.world.root / "a-file" / "state")}
        self.session = agent.session()
        requests.announce(self.session)

    def _mail(self, *words):
        def serve():
            while waiting := wait_until(lambda: requests.pending(self.session) or answered):
                if answered:
                    return
                served.append(requests.serve(self.session, waiting[0], relay.execute))

        answered, served = [], []
        with ThreadPoolExecutor(1) as pool:
            serving = pool.submit(serve)
            try:
                answer = super()._mail(*words)
            finally:
                answered.append(True)
            serving.result()
        assert served, "the command did this by itself"
        return answer


class Tools:
    def __init__(self, agent):
        self._call = agent.world.cleanup.enter_context(mcp_tools(agent))

    def _tool(self, name, **arguments):
        answer = _or_refusal(self._call(name, **arguments))
        self._call("who")  # mail is marked read after the answer, and the next call waits for that
        return answer

    def send(self, to, subject, body, **options):
        return self._tool("send", to=to, subject=subject, body=body, **options)

    def reply(self, message_id, body):
        return self._tool("reply", id=message_id, body=body)

    def withdraw(self, message_id):
        return self._tool("withdraw", id=message_id)

    def ack(self, message_id, note):
        return self._tool("ack", ids=message_id, note=note)

    def list(self):
        return self._tool("inbox")

    def check(self):
        return self._tool("read")

    def read(self, message_id):
        answer = self._tool("read", id=message_id)
        return answer["messages"][0] if "messages" in answer else answer

    def thread(self, message_id):
        return self._tool("read", id=message_id, thread=True)

    def search(self, text):
        return self._tool("search", text=text)


class Library:
    def __init__(self, agent):
        self.office = agent.world.cleanup.enter_context(post_office(agent))

    def _answer(self, ask):
        try:
            return ask()
        except Refused as refusal:
            return {"refused": refusal.code}

    def _messages(self, found):
        return {"messages": [mail.as_json() for mail in found]}

    def send(self, to, subject, body, **options):
        return self._answer(lambda: self.office.send(Draft(to, subject, body, **options)).as_json())

    def reply(self, message_id, body):
        return self.office.reply(message_id, body).as_json()

    def ack(self, message_id, note):
        def receipts():
            found = self.office.ack(message_id, note)
            return {"receipts": [{key: value for key, value in one._asdict().items() if value} for one in found]}

        return self._answer(receipts)

    def list(self):
        return self._messages(self.office.list())

    def check(self):
        found = []
        self.office.check(found.extend)
        return self._messages(found)

    def read(self, message_id):
        return self._answer(lambda: self.office.read(message_id).as_json())

    def thread(self, message_id):
        return self._messages(self.office.thread(message_id))

    def search(self, text):
        return self._messages(self.office.search(text))
