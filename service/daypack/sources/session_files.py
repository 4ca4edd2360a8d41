"""Listing the sessions of an agent that keeps one file each."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from daypack.sources.formats.records import parse_json
from daypack.sources.limits import MAX_SESSION_BYTES
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.transcripts import read_file
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal

_HEADER_RECORDS = 1000
_LONGEST_LINE = 2**26
_FIRST_HEAD_BYTES = 2**14


@dataclass(frozen=True)
class FileSession(LocalSession):
    file_size: int

    @property
    def size(self) -> int:
        return self.file_size

    def read(self) -> History:
        return read_file(self.path)

    def heads(self) -> Iterator[bytes]:
        return file_heads(self.path)


class SessionHeader(NamedTuple):
    id: object
    folder: object
    kind: type[FileSession] = FileSession


def file_sessions(
    agent: str, paths: Iterable[Path], header_of: Callable[[Path], SessionHeader | None], project: Project | None
) -> Iterator[LocalSession]:
    for path in paths:
        # A file that vanishes, or is not a session, must not hide the others.
        with suppress(OSError, Refusal):
            header = header_of(path) if path.is_file() else None
            if header and isinstance(header.id, str) and (project is None or project.holds(header.folder)):
                status = path.stat()
                yield header.kind(agent, header.id, path, status.st_mtime, status.st_size)


def file_heads(path: Path) -> Iterator[bytes]:
    with _opened(path) as file:
        head = b""
        while len(head) < MAX_SESSION_BYTES and (more := file.read(max(_FIRST_HEAD_BYTES, 3 * len(head)))):
            head += more
            yield head


def header_records(path: Path) -> Iterator[dict[str, Any]]:
    """Line by line: a reader's buffer is larger than a header, and there may be thousands of files."""
    with _opened(path) as file:
        for line in islice(iter(partial(file.readline, _LONGEST_LINE), b""), _HEADER_RECORDS):
            with suppress(ValueError):
                if isinstance(record := parse_json(line), dict):
                    yield record


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix != ".zst":
        with path.open("rb") as file:
            yield file
        return
    import zstandard

    try:
        with io.BufferedReader(zstandard.open(path)) as file:
            yield file
    except zstandard.ZstdError as error:
        raise OSError(str(error)) from None
