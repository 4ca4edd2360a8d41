"""Codex's sessions: one file each, or several after a rewind, in folders by date."""

import sys
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from daypack.agents.codex import AGENT
from daypack.agents.codex.links import SESSION_FOLDERS, linked_from
from daypack.agents.codex.reader import is_subagent
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.session_files import FileSession, SessionHeader, file_heads, file_sessions, header_records


def scan(project: Project | None) -> Iterable[LocalSession]:
    # A rewind goes on in a new file. Names start with the time, and outlast copying and compressing.
    threads = file_sessions(AGENT.name, sorted(_files(), key=attrgetter("name")), _header, project)
    return {thread.id: thread for thread in threads}.values()


class _LinkedSession(FileSession):
    """A Codex thread after a rewind or a fork, which begins in another file."""

    def heads(self) -> Iterator[bytes]:
        ends = {self.path: sys.maxsize}
        path = self.path
        while (link := linked_from(path, next(header_records(path), None))) and link.path not in ends:
            path = link.path
            ends[path] = link.end
        for path, end in reversed(ends.items()):
            for head in file_heads(path):
                yield b"".join(head.splitlines(keepends=True)[:end])


def _files() -> Iterator[Path]:
    for name in SESSION_FOLDERS:
        yield from (AGENT.home() / name).rglob("*.jsonl*")


def _header(path: Path) -> SessionHeader | None:
    meta = next(header_records(path), {}).get("payload")
    if not isinstance(meta, dict):
        return None
    kind = _LinkedSession if meta.get("history_base") else FileSession
    return None if is_subagent(meta) else SessionHeader(meta.get("id"), meta.get("cwd"), kind)
