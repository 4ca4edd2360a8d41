"""The sessions of the agents that keep one file each: Claude Code, Codex, pi and Gemini CLI."""

import glob
import hashlib
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

from daypack.sources import homes
from daypack.sources.formats.codex import is_subagent
from daypack.sources.formats.codex_links import SESSION_FOLDERS, linked_from
from daypack.sources.formats.records import parse_json, records_in
from daypack.sources.limits import MAX_SESSION_BYTES
from daypack.sources.project import Project
from daypack.sources.reading import read_file
from daypack.sources.session import AgentName, Session
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal

_HEADER_RECORDS = 1000
_LONGEST_LINE = 2**26
_FIRST_HEAD_BYTES = 2**14
_CLAUDE_NAME_LENGTH = 200


@dataclass(frozen=True)
class _FileSession(Session):
    file_size: int

    @property
    def size(self) -> int:
        return self.file_size

    def read(self) -> History:
        return read_file(self.path)

    def heads(self) -> Iterator[bytes]:
        return _heads(self.path)


class _LinkedSession(_FileSession):
    """A Codex thread after a rewind or a fork, which begins in another file."""

    def heads(self) -> Iterator[bytes]:
        ends = {self.path: sys.maxsize}
        path = self.path
        while (link := linked_from(path, next(_records(path), None))) and link.path not in ends:
            path = link.path
            ends[path] = link.end
        for path, end in reversed(ends.items()):
            for head in _heads(path):
                yield b"".join(head.splitlines(keepends=True)[:end])


class _Header(NamedTuple):
    id: object
    folder: object
    linked: bool = False


def scan(project: Project | None) -> Iterator[Session]:
    yield from _sessions("claude", _claude_files(project), _claude_header, project)
    # A rewind goes on in a new file. Names start with the time, and outlast copying and compressing.
    threads = _sessions("codex", sorted(_codex_files(), key=attrgetter("name")), _codex_header, project)
    yield from {thread.id: thread for thread in threads}.values()
    yield from _sessions("pi", _pi_files(project), _pi_header, project)
    for chats, folder in _gemini_folders(project):
        yield from _sessions("gemini", chats.glob("session-*.json*"), partial(_gemini_header, folder), project)


def _sessions(
    agent: AgentName, paths: Iterable[Path], header_of: Callable[[Path], _Header | None], project: Project | None
) -> Iterator[Session]:
    for path in paths:
        # A file that vanishes, or is not a session, must not hide the others.
        with suppress(OSError, Refusal):
            header = header_of(path) if path.is_file() else None
            if header and isinstance(header.id, str) and (project is None or project.holds(header.folder)):
                status = path.stat()
                kind = _LinkedSession if header.linked else _FileSession
                yield kind(agent, header.id, path, status.st_mtime, status.st_size)


def _claude_files(project: Project | None) -> Iterator[Path]:
    # The folder's name is lossy, so it only narrows the search. JavaScript replaces each UTF-16 unit.
    name = re.sub(r"[^A-Za-z0-9]", _dashes, str(project.root))[:_CLAUDE_NAME_LENGTH] if project else ""
    return (homes.claude_home() / "projects").glob(f"{name}*/*.jsonl")


def _dashes(character: re.Match[str]) -> str:
    return "--" if ord(character[0]) > 0xFFFF else "-"


def _claude_header(path: Path) -> _Header | None:
    first = next((record for record in _records(path) if "cwd" in record), None)
    return None if first is None or first.get("isSidechain") else _Header(_claude_id(path, first), first["cwd"])


def _claude_id(path: Path, record: dict[str, Any]) -> object:
    """A session that was copied from another may start with the other's id, but its file has its own."""
    return path.stem if re.fullmatch(r"[0-9a-f-]{36}", path.stem) else record.get("sessionId")


def _codex_files() -> Iterator[Path]:
    for name in SESSION_FOLDERS:
        yield from (homes.codex_home() / name).rglob("*.jsonl*")


def _codex_header(path: Path) -> _Header | None:
    meta = next(_records(path), {}).get("payload")
    if not isinstance(meta, dict):
        return None
    return None if is_subagent(meta) else _Header(meta.get("id"), meta.get("cwd"), bool(meta.get("history_base")))


def _pi_files(project: Project | None) -> Iterator[Path]:
    name = re.sub(r"[/\\:]", "-", str(project.root).removeprefix("/")) if project else ""
    yield from (homes.pi_home() / "sessions").glob(f"--{glob.escape(name)}*/*.jsonl")
    if chosen := os.environ.get("PI_CODING_AGENT_SESSION_DIR") or _pi_setting("sessionDir"):
        yield from ((project.root if project else Path()) / Path(chosen).expanduser()).glob("*.jsonl")


def _pi_setting(name: str) -> str | None:
    with suppress(OSError, ValueError, AttributeError):
        value = json.loads((homes.pi_home() / "settings.json").read_bytes()).get(name)
        return value if isinstance(value, str) else None
    return None


def _pi_header(path: Path) -> _Header | None:
    header = next(_records(path), {})
    return _Header(header.get("id"), header.get("cwd")) if header.get("type") == "session" else None


def _gemini_folders(project: Project | None) -> Iterator[tuple[Path, str | None]]:
    """Each folder of chats, with the folder that its sessions ran in."""
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        slugs = json.loads((homes.gemini_home() / "projects.json").read_bytes())["projects"]
        known = {slug: folder for folder, slug in slugs.items()}
    if project:
        # Older releases name the folder by the path's hash.
        known[hashlib.sha256(os.fsencode(project.root)).hexdigest()] = str(project.root)
    for chats in (homes.gemini_home() / "tmp").glob("*/chats"):
        folder = known.get(chats.parent.name)
        with suppress(OSError, ValueError):
            folder = (chats.parent / ".project_root").read_text(encoding="utf-8").strip()
        if project is None or project.holds(folder):
            yield chats, folder


def _gemini_header(folder: str | None, path: Path) -> _Header | None:
    if path.suffix == ".json":  # Before 0.39, a session was one document.
        with path.open("rb") as file:
            header = next((record for record in records_in(file) if isinstance(record, dict)), {})
    else:
        header = next(_records(path), {})
    return None if header.get("kind") == "subagent" else _Header(header.get("sessionId"), folder)


def _heads(path: Path) -> Iterator[bytes]:
    with _opened(path) as file:
        head = b""
        while len(head) < MAX_SESSION_BYTES and (more := file.read(max(_FIRST_HEAD_BYTES, 3 * len(head)))):
            head += more
            yield head


def _records(path: Path) -> Iterator[dict[str, Any]]:
    """Line by line: a reader's buffer is larger than a header, and there may be thousands of files."""
    with _opened(path) as file:
        for line in islice(iter(partial(file.readline, _LONGEST_LINE), b""), _HEADER_RECORDS):
            with suppress(ValueError):
                if isinstance(record := parse_json(line), dict):
                    yield record


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix != ".zst":
        with path.open("rb") as file:
            yield file
        return
    import zstandard

    try:
        with io.BufferedReader(zstandard.open(path)) as file:
            yield file
    except zstandard.ZstdError as error:
        raise OSError(str(error)) from None
