"""The history tools that an arm may offer, for an agent in a sandbox and for a model asked from this process."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from daypack_selectors.history import History
from daypack_selectors.masking import outgoing
from daypack_selectors.refusal import Refusal
from daypack_selectors.search import paging
from daypack_selectors.search.tools import CHECKPOINT, READ_HISTORY, SEARCH_HISTORY, Read, Search
from daypack_selectors.tool_text import note_text
from daypack_validators.schema.trace import ToolStatus, WrittenNote
from daypack_validators.workspace.files import faults_of

_DEFINITIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "search_history": (SEARCH_HISTORY, Search.model_json_schema()),
    "read_history": (READ_HISTORY, Read.model_json_schema()),
    # Nothing is required or typed, since an agent would reject a note in another shape before it got here.
    "checkpoint": (CHECKPOINT, {"type": "object", "properties": {"note": {"description": "Free text."}}}),
}


@dataclass
class Toolbox:
    names: Sequence[str]
    history: History
    notes: list[WrittenNote]
    """Where `checkpoint` commits."""

    def definitions(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "description": _DEFINITIONS[name][0], "parameters": _DEFINITIONS[name][1]}
            for name in self.names
        ]

    def call(self, name: str, arguments: str) -> tuple[ToolStatus, str]:
        if name not in self.names:
            return "invalid", "There is no such tool."
        try:
            return "ok", self._run(name, arguments)
        except ValidationError as error:
            return "invalid", f"Invalid arguments: {faults_of(error)}"
        except (ValueError, RecursionError):
            return "invalid", "Invalid arguments: they are not JSON."
        except Refusal as refusal:
            return "error", refusal.detail

    def _run(self, name: str, arguments: str) -> str:
        if name == "checkpoint":
            if not (text := outgoing(note_text(json.loads(arguments))).text):
                raise Refusal("invalid_request", "The note is empty.")
            self.notes.append(WrittenNote(id=f"note-{len(self.notes) + 1}", text=text))
            return "Saved."
        if name == "search_history":
            search = Search.model_validate_json(arguments)
            page = paging.search_history(self.history, search.query, search.limit)
        else:
            read = Read.model_validate_json(arguments)
            page = paging.read_history(self.history, read.refs, read.offset)
        return page.model_dump_json(include={"passages"})
