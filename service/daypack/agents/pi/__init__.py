"""pi."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from daypack.sources.agent import Agent
from daypack.sources.formats.reader import Reader
from daypack.sources.formats.records import Record
from daypack.sources.formats.transcript import Transcript as Transcript
from daypack.sources.homes import folder_from

if TYPE_CHECKING:
    from daypack.sources.project import Project
    from daypack.sources.session import LocalSession


class Pi(Agent):
    name = "pi"
    title = "pi"
    variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")

    def home(self) -> Path:
        return folder_from("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent")

    def reader_for(self, record: Record) -> type[Reader] | None:
        if not _is_entry(record):
            return None
        from daypack.agents.pi.reader import PiReader

        return PiReader

    def sessions(self, project: Project | None) -> Iterable[LocalSession]:
        from daypack.agents.pi.discovery import scan

        return scan(project)


def _is_entry(record: Record) -> bool:
    match record:
        case {"type": "session", "id": _}:
            return True
        case {"type": "message" | "message_end", "message": dict(message)}:
            # Every version that gives its entries an id also puts a time inside each message.
            return "timestamp" in message or "id" not in record
    return False


AGENT = Pi()
