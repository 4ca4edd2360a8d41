"""pi's sessions: one file each, in a folder named for the project's path or chosen by the user."""

import glob
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from daypack.agents.pi import AGENT
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.session_files import SessionHeader, file_sessions, header_records


def scan(project: Project | None) -> Iterable[LocalSession]:
    return file_sessions(AGENT.name, _files(project), _header, project)


def _files(project: Project | None) -> Iterator[Path]:
    name = re.sub(r"[/\\:]", "-", str(project.root).removeprefix("/")) if project else ""
    yield from (AGENT.home() / "sessions").glob(f"--{glob.escape(name)}*/*.jsonl")
    if chosen := os.environ.get("PI_CODING_AGENT_SESSION_DIR") or _setting("sessionDir"):
        yield from ((project.root if project else Path()) / Path(chosen).expanduser()).glob("*.jsonl")


def _setting(name: str) -> str | None:
    with suppress(OSError, ValueError, AttributeError):
        value = json.loads((AGENT.home() / "settings.json").read_bytes()).get(name)
        return value if isinstance(value, str) else None
    return None


def _header(path: Path) -> SessionHeader | None:
    header = next(header_records(path), {})
    return SessionHeader(header.get("id"), header.get("cwd")) if header.get("type") == "session" else None
