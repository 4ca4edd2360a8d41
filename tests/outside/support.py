"""What the tests of outside requests share."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import httpx

from tests import support
from tests.support import history_of

KEY = "plain-looking-key-of-the-tests"
CREDENTIAL = "ghp_" + "a1B2" * 9
RULE = "Never use pandas in this project."
NEEDLE = "zebra crossing 6543"


def long_history(*turns, logs=20):
    """A rule, `turns`, and more distinct tool output than 1,500 bytes hold."""
    output = [("tool_result", f"step {n}: " + " ".join(f"w{n}x{i}" for i in range(20))) for n in range(logs)]
    return history_of(("user", RULE), *turns, *output, ("assistant", "The build is green."))


def refusal_of(function, *arguments, **options):
    refusal = support.refusal_of(function, *arguments, **options)
    assert KEY not in json.dumps(refusal.as_json())
    return refusal


def wire_bytes(calls):
    """(request, response) bytes of each call, as respx saw them."""
    return [
        (len(call.request.url.raw_path) + len(call.request.content), len(b"".join(call.response.stream)))
        for call in calls
    ]


def ledger_bytes(receipt):
    return [(exchange.request_bytes, exchange.response_bytes) for exchange in receipt.ledger]


def json_response(value, status=200, **options):
    """As the standard library writes it, so NaN and lone surrogates get through."""
    return httpx.Response(status, content=json.dumps(value).encode(), **options)


def read_message(stream):
    """The first line, the whole head and the body of one HTTP message that has a Content-Length or no body."""
    lines = []
    while (line := stream.readline()).strip():
        lines.append(line)
    lengths = [int(line.split(b":")[1]) for line in lines if line.lower().startswith(b"content-length:")]
    return lines[0], b"".join([*lines, b"\r\n"]), stream.read(sum(lengths))


@contextmanager
def raw_server(respond):
    """A loopback server that sends the chunks of `respond(first_line, head, body)`. Yields its URL."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                for chunk in respond(*read_message(self.rfile)):
                    self.wfile.write(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextmanager
def wiretap(port):
    """A relay to a loopback port that counts with no help from httpx. Yields its URL and the counts."""
    counts = []

    def relay(first_line, head, body):
        with socket.create_connection(("127.0.0.1", port)) as upstream, upstream.makefile("rb") as stream:
            upstream.sendall(head + body)
            _, answer_head, answer_body = read_message(stream)
        counts.append((len(first_line.split()[1]) + len(body), len(answer_body)))
        yield answer_head + answer_body

    with raw_server(relay) as url:
        yield url, counts
