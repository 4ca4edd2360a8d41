"""Times reading in CPU time: many sources without ids, listing sessions again, and a growing file.

Run from the repository root: python -m benchmarks.reading_speed
"""

import gc
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from daypack import load
from daypack.sources.catalog import Catalog
from daypack.sources.growing import GrowingTranscript
from daypack.sources.project import Project
from tests.handoff.sessions import claude_records, write_session

MAX_RATIO = 11
RUNS = 9


def fastest(work: Callable[[], object]) -> float:
    """In milliseconds."""
    times = []
    for _ in range(RUNS):
        gc.collect()
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times) * 1000


def many_sources(folder: Path) -> bool:
    paths = [folder / f"{number}.json" for number in range(1000)]
    for number, path in enumerate(paths):
        texts = ["Hello.", *(f"Step {step} of task {number}." for step in range(9))]
        path.write_text(json.dumps([{"role": "user", "content": text} for text in texts]))
    hundred, thousand = fastest(lambda: load(*paths[:100])), fastest(lambda: load(*paths))
    print(f"100 sources: {hundred:.0f} ms; 1,000: {thousand:.0f} ms; {thousand / hundred:.1f} times as long")
    return thousand <= MAX_RATIO * hundred


def listing(home: Path) -> None:
    project = home / "shop"
    for number in range(1000):
        write_session(("claude", "codex", "pi", "gemini")[number % 4], home, project, *["Look at cart.py. " * 60] * 40)
    started = time.process_time()
    count = len(Catalog(Project(project)).sessions)
    first, again = (time.process_time() - started) * 1000, fastest(lambda: Catalog(Project(project)).sessions)
    print(f"finding {count:,} sessions: {first:.0f} ms at first; {again:.0f} ms with their headers cached")


def appending(turns: int) -> None:
    said = [(role, "Look at cart.py. " * 60) for role in ("user", "assistant")] * (turns + RUNS)
    lines = [json.dumps(record).encode() + b"\n" for record in claude_records("/shop", "s", said)]
    data, later, growing = b"".join(lines[: 2 * turns]), iter(lines[2 * turns :]), GrowingTranscript()
    growing.feed(data)

    def append() -> None:
        growing.feed(next(later) + next(later))
        growing.history()

    print(f"appending a turn to {len(data) / 1e6:.0f} MB and reading on: {fastest(append):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, {"HOME": name}, clear=True):
        met = many_sources(Path(name))
        listing(Path(name).resolve())
    appending(8_000)
    appending(40_000)
    sys.exit(not met)
