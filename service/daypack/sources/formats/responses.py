"""Items of OpenAI's Responses API other than messages, as Codex and message lists hold them."""

import re
from typing import Any

from daypack.sources.formats.blocks import output_of, text_of
from daypack.sources.formats.records import Record, parse_or_keep
from daypack.sources.formats.transcript import Transcript

_PREAMBLE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Duration|Original token count|Total output lines): .*\n"
    r"|(?P<status>(?:Exit code:|Process exited with code) (?P<code>-?\d+)\n|Process running with session ID \d+\n))+"
    r"Output:\n?"
)
_FAILURE = re.compile(r"(?:\w+ ){1,2}failed\b|failed (?:to|in)\b|aborted\b|\w+(?: command)? rejected\b|execution error")
# Each built-in tool names its input, and its output, in its own way.
_INPUTS = ("revised_prompt", "action", "actions", "arguments", "operation", "code", "queries")
_OUTPUTS = ("error", "output", "outputs", "results")
_BOOKKEEPING = frozenset(
    {"item_reference", "mcp_approval_request", "mcp_approval_response", "configuration_update", "compaction_trigger"}
)


def is_item(block: Record) -> bool:
    return str(block.get("type")).endswith(("_call", "_call_output"))


def read_item(item: Record, out: Transcript) -> None:
    kind, call_id = item.get("type") or "", item.get("call_id")
    if kind == "reasoning":
        out.add("reasoning", text_of(item.get("content") or item.get("summary"), out))
    elif kind in ("function_call", "custom_tool_call"):
        prefix = f"{namespace.rstrip('_')}__" if (namespace := item.get("namespace")) else ""
        out.call(prefix + item["name"], parse_or_keep(item.get("arguments", item.get("input"))), call_id)
    elif kind.endswith("_call") or kind == "program":
        _read_built_in(item, kind.removesuffix("_call"), out)
    elif kind.endswith("_call_output") or kind == "program_output":
        output, failed = _output(item.get("output", item.get("result")), out)
        out.result(output, call_id or item.get("id"), failed=failed or item.get("status") == "failed")
    elif kind in ("tool_search_output", "mcp_list_tools"):
        out.skip("system_prompt")
    elif kind == "compaction":  # encrypted
        out.compaction()
    elif kind not in _BOOKKEEPING:
        out.unknown(kind)


def _read_built_in(item: Record, tool: str, out: Transcript) -> None:
    """A tool that the provider ran holds its output in the same item."""
    if item.get("server_label"):
        tool = f"{item['server_label']}__{item['name']}"
    output = next(filter(None, map(item.get, _OUTPUTS)), None)
    call_id = item.get("call_id") or (item.get("id") if output else None)
    out.call(tool, parse_or_keep(next(filter(None, map(item.get, _INPUTS)), None)), call_id)
    if output:
        out.result(_output(output, out)[0], call_id, failed=bool(item.get("error")) or item.get("status") == "failed")
    if item.get("result"):  # a generated image
        out.skip("attachment")


def _output(output: Any, out: Transcript) -> tuple[Any, bool]:
    """The output, and whether it reports a failure."""
    match output:
        case [{"stdout": _, "outcome": _}, *_]:
            streams = [run.get(stream) for run in output for stream in ("stdout", "stderr")]
            return "\n".join(filter(None, streams)), any(run["outcome"].get("exit_code") != 0 for run in output)
        case {"type": "computer_screenshot" | "input_image"}:
            output = [output]
    output = output_of(output, out)
    return command_output(output) if isinstance(output, str) else (output, False)


def command_output(output: str) -> tuple[str, bool]:
    """The output without Codex's timings and token counts, and whether it reports a failure."""
    if preamble := _PREAMBLE.match(output):
        status = "" if preamble["code"] == "0" else preamble["status"] or ""
        return status + output[preamble.end() :], preamble["code"] not in (None, "0")
    if output.startswith('{"output":'):
        match parse_or_keep(output):
            case {"output": str(text), "metadata": {"exit_code": code}}:
                return text, bool(code)
    return output, _FAILURE.match(output) is not None
