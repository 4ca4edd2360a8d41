"""The history tools that an arm may offer, for an agent in a sandbox and for a model asked from this process."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from daypack.matrix.gateway.gate import Gate, Json
from daypack_selectors.history import History
from daypack_selectors.masking import outgoing
from daypack_selectors.refusal import Refusal
from daypack_selectors.search import paging
from daypack_selectors.search.tools import CHECKPOINT, READ_HISTORY, SEARCH_HISTORY, Read, Search
from daypack_selectors.tool_text import note_text
from daypack_validators.schema.trace import GateExchange, ToolResult, ToolStatus, WrittenNote
from daypack_validators.workspace.files import faults_of

_DEFINITIONS: dict[str, tuple[str, Json]] = {
    "search_history": (SEARCH_HISTORY, Search.model_json_schema()),
    "read_history": (READ_HISTORY, Read.model_json_schema()),
    # Nothing is required or typed, since an agent would reject a note in another shape before it got here.
    "checkpoint": (CHECKPOINT, {"type": "object", "properties": {"note": {"description": "Free text."}}}),
}


@dataclass
class Toolbox:
    names: Sequence[str] = ()
    history: History = field(default_factory=lambda: History([]))
    notes: list[WrittenNote] = field(default_factory=list)
    """The list that `checkpoint` appends to."""

    def definitions(self) -> list[Json]:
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


def use_tools(gate: Gate, messages: list[Json], toolbox: Toolbox, rounds: int) -> GateExchange | None:
    """Ask the model and run its tool calls, up to `rounds` times. Gives its final reply, or None if rounds ran out."""
    for _ in range(rounds):
        exchange = gate.ask(messages, toolbox.definitions())
        reply = exchange.reply
        # A call that was cut off at the output limit is not run.
        if not reply.tool_calls or not exchange.answered or reply.finish_reason == "length":
            return exchange
        calls = [call.as_sent() for call in reply.tool_calls]
        messages.append({"role": "assistant", "content": reply.text or None, "tool_calls": calls, **reply.state})
        for call in reply.tool_calls:
            status, text = toolbox.call(call.name, call.arguments)
            gate.conversation.tool_results.append(ToolResult(call_id=call.id, status=status))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    return None
