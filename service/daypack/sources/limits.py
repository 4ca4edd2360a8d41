"""How much a source may hold, and reading that stops there."""

import io
from typing import IO, Any

from daypack_selectors.refusal import Refusal

MAX_SESSION_BYTES = 2**30
MAX_JUNK_LINES = 100_000
"""How many more lines without a record a source may have than lines with one."""

_BUFFER_BYTES = 2**18


def check_size(size: int) -> None:
    if size > MAX_SESSION_BYTES:
        raise Refusal("too_large", f"The session is larger than the limit of {MAX_SESSION_BYTES / 2**30:g} GiB.")


def too_deep() -> Refusal:
    return Refusal("too_deep", "The JSON is nested hundreds of levels deep, which no session is.")


def too_much_junk() -> Refusal:
    return Refusal("too_large", f"Over {MAX_JUNK_LINES:,} lines of the source are blank or hold no record.")


def limited(stream: IO[bytes]) -> io.BufferedReader:
    """`stream`, refusing once it passes the limit: a pipe or a compressed file does not tell its size."""
    return io.BufferedReader(_Limited(stream), _BUFFER_BYTES)


class _Limited(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        self._size += len(chunk)
        check_size(self._size)
        buffer[: len(chunk)] = chunk
        return len(chunk)
