"""Times `daypack rules` and the start-up hook on one project of 1,000 sessions and 1 GB.

Target: 0.5 s each as a whole process, after one more turn.

Run from the repository root: python -m benchmarks.rules_speed [--sessions N] [--keep FOLDER]
The folder can be the one that search_speed kept.
"""

import argparse
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.search_speed import RUNS, add_turn, start, write_project

TARGET = 0.5


def _meets_target(home: Path, path: Path, arguments: list[str], stdin: bytes, expected: bytes) -> bool:
    walls, before = [], resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(RUNS):
        add_turn(home, path)
        started = time.perf_counter()
        output = start(home, *arguments).communicate(stdin)[0]
        walls.append(time.perf_counter() - started)
        assert expected in output, output
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    print(f"daypack {arguments[0]}: {statistics.median(walls) * 1000:.0f} ms, CPU {cpu / RUNS * 1000:.0f} ms")
    return statistics.median(walls) <= TARGET


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(options.keep or folder).resolve()
        path = write_project(home, options.sessions)[-1]
        start(home, "index").communicate()
        event = json.dumps({"source": "startup", "session_id": "new", "cwd": str(home / "shop")}).encode()
        size = path.stat().st_size
        met = [
            _meets_target(home, path, ["rules", "--json"], b"", b'"text"'),
            _meets_target(home, path, ["hook", "claude", "--on", "startup", "--project"], event, b"once said"),
        ]
        os.truncate(path, size)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
