"""A loopback server that plays a model or a selector from a script."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from daypack.matrix.gateway.server import running
from daypack_validators.schema.wire import Reply


class Response(NamedTuple):
    status: int
    chunks: Iterable[bytes]


class Received(NamedTuple):
    path: str
    body: bytes
    authorization: str | None


Script = Callable[[Received], Response]


def streamed(reply: Reply) -> Response:
    """As a provider sends it: the text and each call in pieces, then the finish, then the usage."""
    half = len(reply.text) // 2
    deltas: list[dict[str, Any]] = [{"content": piece} for piece in (reply.text[:half], reply.text[half:]) if piece]
    for index, call in enumerate(reply.tool_calls):
        named = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments[:1]}}
        pieces = (named, {"function": {"arguments": call.arguments[1:]}})
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    chunks: list[dict[str, Any]] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if reply.finish_reason:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish_reason}]})
        chunks += [{"choices": [], "usage": reply.usage}] if reply.usage else []
    events = [json.dumps({"model": reply.model, **chunk}) for chunk in chunks] + ["[DONE]"] * bool(reply.finish_reason)
    return Response(200, [f"data: {event}\n\n".encode() for event in events])


class _ScriptHandler(BaseHTTPRequestHandler):
    def __init__(self, script: Script, *arguments: Any) -> None:
        self._script = script
        super().__init__(*arguments)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        response = self._script(Received(self.path, body, self.headers["authorization"]))
        with suppress(OSError):
            self.send_response(response.status)
            self.end_headers()
            for chunk in response.chunks:
                self.wfile.write(chunk)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def playing(script: Script) -> Iterator[str]:
    """The server's address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_ScriptHandler, script))
    with running(server):
        yield f"http://127.0.0.1:{server.server_port}"
