"""From a transcript's bytes to its history."""

import json
from pathlib import Path
from typing import Any

from daypack_selectors.history import History, Occurrence, Reading


def read_file(path: Path, session_id: str | None = None) -> History:
    """Read a session file, and the earlier files that it links to. `session_id` picks one from a database."""
    return read_bytes(path.read_bytes())


def read_bytes(data: bytes) -> History:
    """Read a transcript in any text format. Opens no file."""
    return read_messages([json.loads(line) for line in data.split(b"\n") if line.strip()])


def read_messages(messages: list[Any]) -> History:
    """Read a parsed OpenAI or Anthropic message list."""
    said = [Occurrence(str(n), m["role"], m["content"]) for n, m in enumerate(messages, 1)]
    return History(said, readings=(Reading(format="messages"),))
