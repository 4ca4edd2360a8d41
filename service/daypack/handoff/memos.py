"""Messages from one Daypack process to the next, such as from the end of a session to a start."""

import hashlib
import math
import os
import time
from contextlib import suppress

from daypack.sources.homes import daypack_state


class Memo:
    def __init__(self, *key: object) -> None:
        self._path = daypack_state() / f"memo-v1-{digest(*key)}"

    def leave(self, text: str = "") -> None:
        """Its reader does without it if the folder cannot be written."""
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(os.fsencode(text))

    def take(self, within_seconds: float = math.inf) -> str | None:
        """None: there is none, or it is too old to be meant."""
        try:
            age, text = time.time() - self._path.stat().st_mtime, os.fsdecode(self._path.read_bytes())
            self._path.unlink()
        except OSError:
            return None
        return text if age < within_seconds else None

    def exists(self) -> bool:
        """However old it is."""
        return self._path.exists()


def digest(*key: object) -> str:
    return hashlib.sha256(os.fsencode("\0".join(map(str, key)))).hexdigest()[:16]
