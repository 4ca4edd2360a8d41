"""Gemini CLI's sessions: one file each, in a folder of chats for each project."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from daypack.agents.gemini import AGENT
from daypack.sources.formats.records import records_in
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.session_files import SessionHeader, file_sessions, header_records


def scan(project: Project | None) -> Iterable[LocalSession]:
    for chats, folder in _folders(project):
        yield from file_sessions(AGENT.name, chats.glob("session-*.json*"), partial(_header, folder), project)


def _folders(project: Project | None) -> Iterator[tuple[Path, str | None]]:
    """Each folder of chats, with the folder that its sessions ran in."""
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        slugs = json.loads((AGENT.home() / "projects.json").read_bytes())["projects"]
        known = {slug: folder for folder, slug in slugs.items()}
    if project:
        # Older releases name the folder by the path's hash.
        known[hashlib.sha256(os.fsencode(project.root)).hexdigest()] = str(project.root)
    for chats in (AGENT.home() / "tmp").glob("*/chats"):
        folder = known.get(chats.parent.name)
        with suppress(OSError, ValueError):
            folder = (chats.parent / ".project_root").read_text(encoding="utf-8").strip()
        if project is None or project.holds(folder):
            yield chats, folder


def _header(folder: str | None, path: Path) -> SessionHeader | None:
    if path.suffix == ".json":  # Before 0.39, a session was one document.
        with path.open("rb") as file:
            header = next((record for record in records_in(file) if isinstance(record, dict)), {})
    else:
        header = next(header_records(path), {})
    return None if header.get("kind") == "subagent" else SessionHeader(header.get("sessionId"), folder)
