"""Reading sessions again and again in one process, at the cost of what was appended."""

import os
from contextlib import suppress
from typing import NamedTuple

from daypack.sources.growing import GrowingTranscript
from daypack.sources.session import LocalSession
from daypack.sources.session_files import FileSession
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal

_MOST_SESSIONS = 4
_EDGE_BYTES = 4096
_PIECE_BYTES = 2**22


class _Followed(NamedTuple):
    transcript: GrowingTranscript
    size: int
    edges: tuple[int, bytes, bytes]


class Follower:
    def __init__(self) -> None:
        self._followed: dict[object, _Followed] = {}
        """The one that was read longest ago comes first."""

    def read(self, session: LocalSession) -> History:
        if type(session) is FileSession and session.path.suffix == ".jsonl":
            with suppress(OSError, Refusal):  # The session's own reading names the fault.
                return self._read_on(session)
        return session.read()

    def _read_on(self, session: FileSession) -> History:
        with session.path.open("rb") as file:
            known = self._followed.pop(session.path, None)
            if known and known.size < session.size and known.edges == _edges(file.fileno(), known.size):
                transcript = known.transcript
                file.seek(known.size)
            else:
                transcript = GrowingTranscript(session.path)
            while piece := file.read(_PIECE_BYTES):
                transcript.feed(piece)
            self._followed[session.path] = _Followed(transcript, file.tell(), _edges(file.fileno(), file.tell()))
        if len(self._followed) > _MOST_SESSIONS:
            del self._followed[next(iter(self._followed))]
        return transcript.history()


def _edges(descriptor: int, size: int) -> tuple[int, bytes, bytes]:
    """Tells a file that grew from one written anew: its inode, and both ends of its first `size` bytes."""
    length = min(size, _EDGE_BYTES)
    return os.fstat(descriptor).st_ino, os.pread(descriptor, length, 0), os.pread(descriptor, length, size - length)
