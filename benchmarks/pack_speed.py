"""Times `daypack pack` with `auto`, and prints the table in docs/auto.md.

    uv run benchmarks/pack_speed.py [SESSION...]

Sessions that are named are timed as well as the synthetic ones.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import synthetic

import daypack

RUNS = 11
BARE = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'):\n    orjson.loads(line)"


class Measure(NamedTuple):
    seconds: float
    megabytes: float


def measure(home: Path, *command: str | Path) -> Measure:
    """The wall time of the whole process, and its peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={"HOME": home})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    return Measure(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def write_session(path: Path, megabytes: int) -> Path:
    with path.open("wb") as file:
        for line in synthetic.lines(turns=10**6):
            file.write(line)
            if file.tell() >= megabytes * 10**6:
                break
    return path


def repack_milliseconds(path: Path) -> float:
    history, writer, seconds = daypack.load(path), synthetic.Writer(1), []
    daypack.pack(history)
    for task in [writer.request() for _ in range(200)]:
        started = time.perf_counter()
        daypack.pack(history, task)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds) * 1000


def main(named: list[Path]) -> None:
    task, program = synthetic.Writer(1).request(), Path(sys.executable).with_name("daypack")
    print("| Session | Whole process | Bare parse | Ratio | Memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        made = [write_session(home / f"synthetic-{size}", size) for size in (2, 10, 100)]
        for path in made + named:
            # In turns, so that a change in the machine's speed touches both.
            commands = ((program, "pack", path, "--task", task), (sys.executable, "-c", BARE, path))
            runs = [[measure(home, *command) for command in commands] for _ in range(RUNS)]
            packed, bare = (statistics.median_low(column) for column in zip(*runs, strict=True))
            print(
                f"| {path.stem}, {path.stat().st_size / 1e6:.0f} MB | {packed.seconds:.2f} s | {bare.seconds:.2f} s "
                f"| {packed.seconds / bare.seconds:.1f} | {packed.megabytes:.0f} MB |"
            )
        for path in made[:1] + named:
            print(f"Packing {path.stem} again, loaded: {repack_milliseconds(path):.1f} ms")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
