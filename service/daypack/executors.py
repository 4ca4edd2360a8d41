"""Where parallel work runs: on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from daypack.extras import missing_extra
from daypack_selectors.refusal import Refusal

_CONNECT_SECONDS = 10


def open_executor(
    scheduler: str | None = None, workers: int | None = None, *, threads: bool = False
) -> AbstractContextManager[Executor]:
    """The Dask cluster at `scheduler`, or else `workers` local processes (default: one a core).

    `threads` suits work that waits rather than computes. Leaving the context cancels what has not started.
    Dask runs a job again if its worker dies, so a job that must not repeat has to guard itself.
    """
    if scheduler:
        return _cluster(scheduler)
    if workers is not None and workers < 1:
        raise Refusal("invalid_request", f"The number of workers is {workers}; it must be at least 1.")
    return _local(workers or os.cpu_count() or 1, threads)


@contextmanager
def _local(workers: int, threads: bool) -> Iterator[Executor]:
    pool: Executor
    if threads or workers == 1:
        pool = ThreadPoolExecutor(workers)
    else:
        # Forking would copy the locks that a progress bar's thread holds.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        yield pool
    except BrokenExecutor:
        raise Refusal("internal_error", "A worker process died, perhaps for want of memory. Try fewer.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A worker ends without a traceback on Ctrl-C, and does not outlive a parent that was killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise missing_extra("dask", "--scheduler needs Dask") from None
    try:
        resolve_address(address)  # A client made with a malformed address hangs as the process ends.
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Refusal("invalid_request", f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise Refusal("invalid_request", f"The Dask scheduler at {address} has no workers.") from None
        # Not pure: Dask would otherwise run two equal jobs once.
        yield client.get_executor(pure=False, retries=0)  # type: ignore[no-untyped-call]
