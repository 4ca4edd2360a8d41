"""How much the service takes on: requests at once, and bytes of their bodies."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from starlette.requests import Request
from starlette.types import Message, Receive

from daypack.api.problems import BadHttp
from daypack.http_schema import MAX_REQUEST_BYTES
from daypack_selectors.refusal import Refusal

_MAX_HELD_BYTES = 4 * MAX_REQUEST_BYTES
SMALL_BYTES = 2**16
"""A body of this size is let in however many bytes the uploads hold."""
_SILENCE_SECONDS = 30


class Capacity:
    """Used from the event loop only, so it needs no lock."""

    def __init__(self, max_requests: int) -> None:
        self.requests = 0
        self._max_requests = max_requests
        self._held_bytes = 0

    @contextmanager
    def admit(self, request: Request) -> Iterator[Receive]:
        """Hold a place for the request, and give a `receive` that keeps its body within the limits."""
        _check_size(int(request.headers.get("content-length", 0)))
        if self.requests >= self._max_requests:
            raise Refusal("overloaded", f"The service is working on {self.requests} requests. Try again shortly.")
        received = 0

        async def receive() -> Message:
            nonlocal received
            message = await _next_message(request.receive)
            size = len(message.get("body", b""))
            received += size
            self._held_bytes += size
            _check_size(received)
            if received > SMALL_BYTES and self._held_bytes > _MAX_HELD_BYTES:
                raise Refusal("overloaded", "The service is receiving too many large requests. Try again shortly.")
            return message

        self.requests += 1
        try:
            yield receive
        finally:
            self.requests -= 1
            self._held_bytes -= received


async def _next_message(receive: Receive) -> Message:
    with anyio.move_on_after(_SILENCE_SECONDS):
        return await receive()
    raise BadHttp(408, f"No more of the body came for {_SILENCE_SECONDS} seconds.")


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        limit = f"A request may have {MAX_REQUEST_BYTES:,} bytes"
        raise Refusal("too_large", f"{limit}. Upload a larger session in pieces, as `daypack push` does.")
