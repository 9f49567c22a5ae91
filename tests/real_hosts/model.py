"""A stand-in for a model, on loopback. It plays a script of tool calls in the four protocols that the hosts speak."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    tool: str  # how the name that the host offers it by ends
    arguments: dict | str


def strings(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)
    elif isinstance(value, str):
        yield value


def offered(tools, namespace=None):
    """Each tool's name, with its namespace."""
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from offered(tool["tools"], tool["name"])
        elif "functionDeclarations" in tool:
            yield from offered(tool["functionDeclarations"])
        elif name := tool.get("function", tool).get("name") or tool.get("type"):
            yield name, namespace


def _anthropic(number, name, _, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if name:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if name else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(number, name, namespace, arguments):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if name:
        item = {"call_id": f"call_{number}", "name": name} | ({"namespace": namespace} if namespace else {})
        if name == "tool_search":
            item = {"type": "tool_search_call", "call_id": f"call_{number}", "execution": "client"}
            item["arguments"] = arguments
        elif isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
    return [
        {"type": "response.created", "response": {"id": f"response_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"response_{number}"}},
    ]


def _chat(number, name, _, arguments):
    call = {"index": 0, "id": f"call_{number}", "type": "function"}
    call["function"] = {"name": name, "arguments": json.dumps(arguments)}
    delta = {"role": "assistant"} | ({"tool_calls": [call]} if name else {"content": "Done."})
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if name else "stop"}]},
    ]


def _gemini(_, name, __, arguments):
    part = {"functionCall": {"name": name, "args": arguments}} if name else {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_PROTOCOLS = {"/messages": _anthropic, "/responses": _responses, "/completions": _chat, "GenerateContent": _gemini}


class Model(ThreadingHTTPServer):
    """Each request that offers tools takes the script's next step: a Call, or a function that gives one or None.

    None, like the script's end, ends the turn.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def play(self, *script):
        self.script, self.requests, self.missing = list(script), [], []

    def heard(self, request=-1):
        """All the text in a request. The last one holds the whole conversation."""
        return "\n".join(strings(self.requests[request])) if self.requests else ""

    def next_call(self, request):
        found = [tool for item in request.get("input", []) for tool in item.get("tools", [])]  # by Codex's search
        if tools := list(offered([*(request.get("tools") or []), *found])):
            self.requests.append(request)
            step = self.script.pop(0) if self.script else None
            if call := step() if callable(step) else step:
                for name, namespace in tools:
                    if name == call.tool or ("chalkboard" in f"{namespace} {name}" and name.endswith(call.tool)):
                        return name, namespace, call.arguments
                self.missing.append((call.tool, [name for name, _ in tools]))
        return None, None, None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), self.path.partition("?")[0]
        if not (speak := next((each for end, each in _PROTOCOLS.items() if path.endswith(end)), None)):
            return self.send_error(404)
        call = self.server.next_call(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(len(self.server.requests), *call):
            kind = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{kind}data: {json.dumps(event)}\n\n".encode())
        return self.wfile.write(b"data: [DONE]\n\n" * (speak is _chat))

    def log_message(self, *_):
        pass
