"""Times whole `daypack` processes on one session, as multiples of a bare interpreter's time.

    uv run benchmarks/start_up.py SESSION [--peer PATH]

SESSION is a Claude Code session. PATH is the `claude-handoff` command, which is timed on the same file.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 21


def seconds(command: list[str], stdin: bytes, home: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, input=stdin, capture_output=True, env={"HOME": home}, cwd=home, check=True)
    return time.perf_counter() - started


def main(session: str, peer: str | None) -> None:
    daypack = str(Path(sys.executable).with_name("daypack"))
    event = json.dumps({"source": "compact", "transcript_path": session}).encode()
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "daypack --version": [daypack, "--version"],
        "daypack pack": [daypack, "pack", session],
        "daypack hook": [daypack, "hook", "claude"],
    } | ({"claude-handoff": [peer, session, "-o", "handoff.md"]} if peer else {})
    with tempfile.TemporaryDirectory() as home:
        # In turns, so that a change in the machine's speed touches all. The first round compiles the bytecode.
        rounds = [[seconds(command, event, home) for command in commands.values()] for _ in range(RUNS + 1)][1:]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| Command | Time | Times a bare interpreter |\n|---|--:|--:|")
    for name, median in zip(commands, medians, strict=True):
        print(f"| `{name}` | {median * 1000:.0f} ms | {median / medians[0]:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session", type=Path)
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    main(str(arguments.session.resolve()), arguments.peer)
