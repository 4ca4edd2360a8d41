"""Making rows in several processes, for a first build."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from daypack.memory.index.rows import Change, change_of
from daypack.sources.transcripts import read_file
from daypack_selectors.refusal import Refusal

# One process writes, and cannot keep up with more.
_MOST_WORKERS = 3
_QUEUED_BYTES = 20_000_000


def changes(jobs: Iterable[tuple[int, Path, str, bytes]]) -> Iterator[Change | None]:
    """For each session's size, path, id and known checksums, in order. None: it was not read."""
    workers = min(_MOST_WORKERS, os.cpu_count() or 1)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_start)
    queued: deque[Future[Change | None]] = deque()
    sizes: deque[int] = deque()
    try:
        for size, path, session_id, checksums in jobs:
            # A worker that starts now inherits the mask, so Ctrl-C gives it no traceback.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                queued.append(pool.submit(_change, path, session_id, checksums))
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            sizes.append(size)
            while len(queued) > workers and sum(sizes) > _QUEUED_BYTES:
                sizes.popleft()
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    except BrokenProcessPool:
        raise Refusal("internal_error", "A process that was building the index was killed. Run this again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start() -> None:
    gc.set_threshold(100_000)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _change(path: Path, session_id: str, known_checksums: bytes) -> Change | None:
    try:
        return change_of(read_file(path, session_id), known_checksums)
    except Refusal:
        return None
