"""Claude Code's sessions: one file each, in a folder named for the project's path."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from daypack.agents.claude import AGENT
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.session_files import SessionHeader, file_sessions, header_records

_NAME_LENGTH = 200


def scan(project: Project | None) -> Iterable[LocalSession]:
    return file_sessions(AGENT.name, _files(project), _header, project)


def _files(project: Project | None) -> Iterator[Path]:
    # The folder's name is lossy, so it only narrows the search. JavaScript replaces each UTF-16 unit.
    name = re.sub(r"[^A-Za-z0-9]", _dashes, str(project.root))[:_NAME_LENGTH] if project else ""
    return (AGENT.home() / "projects").glob(f"{name}*/*.jsonl")


def _dashes(character: re.Match[str]) -> str:
    return "--" if ord(character[0]) > 0xFFFF else "-"


def _header(path: Path) -> SessionHeader | None:
    first = next((record for record in header_records(path) if "cwd" in record), None)
    return None if first is None or first.get("isSidechain") else SessionHeader(_id(path, first), first["cwd"])


def _id(path: Path, record: dict[str, Any]) -> object:
    """A session that was copied from another may start with the other's id, but its file has its own."""
    return path.stem if re.fullmatch(r"[0-9a-f-]{36}", path.stem) else record.get("sessionId")
