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
        match record:
            case {"type": "session", "id": _} | {"type": "message" | "message_end", "message": dict()}:
                from daypack.agents.pi.reader import PiReader

                return PiReader
        return None

    def sessions(self, project: Project | None) -> Iterable[LocalSession]:
        from daypack.agents.pi.discovery import scan

        return scan(project)


AGENT = Pi()
