"""The MCP server: the history tools over standard input and output."""

from importlib.metadata import version
from typing import Any

import anyio
import orjson
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from daypack.handoff.history_tools import HistoryTools, ListSessions, ReadProject, SearchProject
from daypack_selectors.refusal import Refusal
from daypack_selectors.search.tools import CHECKPOINT, LIST_SESSIONS, READ_HISTORY, SEARCH_HISTORY

# Nothing is required, since some agents check a call against this before the server can be lenient with it.
_NOTE = {"type": "object", "properties": {"note": {"type": "string", "description": "The note, as free text."}}}
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
_TOOLS = [
    types.Tool(name=name, description=description, input_schema=schema, annotations=_READ_ONLY)
    for name, description, schema in (
        ("search_history", SEARCH_HISTORY, SearchProject.model_json_schema()),
        ("read_history", READ_HISTORY, ReadProject.model_json_schema()),
        ("checkpoint", CHECKPOINT, _NOTE),
        ("list_sessions", LIST_SESSIONS, ListSessions.model_json_schema()),
    )
]


def serve(tools: HistoryTools) -> None:
    """Until the agent closes either stream."""

    async def run() -> None:
        one_at_a_time = anyio.CapacityLimiter(1)

        async def list_tools(*_: object) -> types.ListToolsResult:
            return types.ListToolsResult(tools=_TOOLS)

        async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
            arguments = call.arguments or {}
            return await anyio.to_thread.run_sync(_result, tools, call.name, arguments, limiter=one_at_a_time)

        server = Server("daypack", version=version("daypack"), on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    try:
        anyio.run(run)
    except ExceptionGroup as errors:
        cause: Exception = errors
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from None  # A stream that failed is then reported as by any command.


def _result(tools: HistoryTools, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
    try:
        answer, failed = tools.answer(tool, arguments), False
    except Refusal as refusal:
        answer, failed = refusal.as_json(), True
    # As JSON, no history text can pose as another passage.
    text = types.TextContent(text=orjson.dumps(answer).decode())
    return types.CallToolResult(content=[text], structured_content=answer, is_error=failed)
