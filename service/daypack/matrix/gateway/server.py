"""The gate's side of the socket that an agent's sandbox is given."""

import json
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from daypack.matrix.gateway.gate import MAX_BODY_BYTES, Gate
from daypack.matrix.gateway.history_tools import Toolbox


class _GateHandler(BaseHTTPRequestHandler):
    timeout = 60

    def __init__(self, gate: Gate, toolbox: Toolbox, *arguments: Any) -> None:
        self._gate, self._toolbox, self._streaming = gate, toolbox, False
        super().__init__(*arguments)

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        body = self.rfile.read(min(int(length), MAX_BODY_BYTES)) if length.isdecimal() else b""
        if self.path == "/v1/chat/completions":
            self._complete(body)
        elif self.path.startswith("/tools/"):
            status, text = self._toolbox.call(self.path.removeprefix("/tools/"), body.decode(errors="replace"))
            self._send(200 if status == "ok" else 400, "text/plain; charset=utf-8", text.encode())
        else:
            self._fail(404, "The gate has no such route.")

    def _complete(self, body: bytes) -> None:
        exchange = self._gate.forward(body, self._relay)
        if exchange.refused:
            self._fail(403, f"The gate refused this request: {exchange.refused}.")
        elif not self._streaming:
            self._fail(502, f"The model did not answer (status {exchange.status}).")

    def _relay(self, line: bytes) -> None:
        if not self._streaming:
            self._streaming = True
            self._send(200, "text/event-stream", b"")
        # The reply is read to its end even if the agent has gone, since its usage comes last.
        with suppress(OSError):
            self.wfile.write(line)

    def _fail(self, status: int, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": {"message": message}}).encode())

    def _send(self, status: int, content_type: str, body: bytes) -> None:
        with suppress(OSError):
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def running(server: socketserver.BaseServer) -> Iterator[None]:
    """Leaving waits for the requests in progress."""
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def gate_server(socket: Path, gate: Gate, toolbox: Toolbox) -> socketserver.BaseServer:
    return socketserver.ThreadingUnixStreamServer(str(socket), partial(_GateHandler, gate, toolbox))
