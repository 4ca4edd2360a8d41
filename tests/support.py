"""What tests of every part share."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from daypack import History, Occurrence

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
DEMO = ROOT / "fixtures" / "demo-session.jsonl"
PEERS = Path(os.environ.get("PEERS_DIR", Path(tempfile.gettempdir()) / "daypack-peers"))

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def history_of(*turns, **fields):
    """A history from (kind, text) pairs, with refs counted from 1."""
    return History([Occurrence(str(number), *turn) for number, turn in enumerate(turns, 1)], **fields)


def daypack(*arguments, stdin=b"", env=None, cwd=None, timeout=120):
    """Run the real command. Its output comes back as bytes."""
    return subprocess.run(
        [sys.executable, "-m", "daypack", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
    )
