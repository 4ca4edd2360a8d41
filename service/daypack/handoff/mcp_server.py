"""The MCP server: three tools over standard input and output."""

from importlib.metadata import version
from typing import Any

import anyio
import orjson
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import Field, ValidationError

from daypack.handoff.recent_sessions import recalled
from daypack.sources.aliases import with_aliases
from daypack.sources.catalog import Catalog
from daypack.sources.labels import split_ref
from daypack.sources.project import Project
from daypack_selectors.refusal import Refusal
from daypack_selectors.search import paging
from daypack_selectors.search.tools import CHECKPOINT, READ_HISTORY, SEARCH_HISTORY, Read, Search
from daypack_selectors.tool_text import note_text

_SESSION = (
    "A session's id, as in an envelope's first line. Read refs with the session that they came from. "
    "Default: this project's recent sessions."
)


class _Search(Search):
    session: str | None = Field(None, description=_SESSION)


class _Read(Read):
    session: str | None = Field(None, description=_SESSION)


# Nothing is required, since some agents check a call against this before the server can be lenient with it.
_NOTE = {"type": "object", "properties": {"note": {"type": "string", "description": "The note, as free text."}}}
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
_TOOLS = [
    types.Tool(name=name, description=description, input_schema=schema, annotations=_READ_ONLY)
    for name, description, schema in (
        ("search_history", SEARCH_HISTORY, _Search.model_json_schema()),
        ("read_history", READ_HISTORY, _Read.model_json_schema()),
        ("checkpoint", CHECKPOINT, _NOTE),
    )
]


def serve(project: Project) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_TOOLS)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(_result, project, call.name, call.arguments or {})

    async def run() -> None:
        server = Server("daypack", version=version("daypack"), on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


def _result(project: Project, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
    try:
        answer, failed = _answer(Catalog(project), tool, arguments), False
    except Refusal as refusal:
        answer, failed = refusal.as_json(), True
    # As JSON, no history text can pose as another passage.
    text = types.TextContent(text=orjson.dumps(answer).decode())
    return types.CallToolResult(content=[text], structured_content=answer, is_error=failed)


def _answer(catalog: Catalog, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        if tool == "search_history":
            search = _Search.model_validate(arguments)
            history = recalled(catalog, search.session, labelled=True)
            page = paging.search_history(history, search.query, search.limit)
        elif tool == "read_history":
            read = _Read.model_validate(arguments)
            history = recalled(catalog, read.session, labelled=all(split_ref(ref)[0] for ref in read.refs))
            history = with_aliases(history, read.refs[: paging.MAX_REFS], catalog)
            page = paging.read_history(history, read.refs, read.offset)
        elif tool == "checkpoint":
            # The call itself is the note: the agent writes it to its transcript, where the readers find it.
            return {"noted": bool(note_text(arguments))}
        else:
            raise Refusal("invalid_request", f"There is no tool {tool[:80]!r}.")
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise Refusal("invalid_request", f"{problems}.") from None
    return page.model_dump(mode="json")
