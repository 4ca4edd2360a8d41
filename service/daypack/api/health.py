"""Whether the store can be written."""

import time

import anyio
from starlette.concurrency import run_in_threadpool

from daypack.store import replays
from daypack.store.database import Database
from daypack_selectors.refusal import Refusal

_PAUSE_SECONDS = 0.1


class HealthCheck:
    """Anyone may ask, so those who ask together share one trial write, and trials keep a distance."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = anyio.Lock()
        self._ended = float("-inf")
        self._failure: Refusal | None = None

    async def require(self) -> None:
        asked = time.monotonic()
        async with self._lock:
            if self._ended < asked:
                await anyio.sleep(max(0, self._ended + _PAUSE_SECONDS - asked))
                self._failure = await run_in_threadpool(self._try_write)
                self._ended = time.monotonic()
        if self._failure:
            raise Refusal(self._failure.reason, self._failure.detail) from self._failure.__cause__

    def _try_write(self) -> Refusal | None:
        try:
            with self._database.writing() as connection:
                replays.write_trial(connection)
        except Refusal as refusal:
            return refusal
        return None
