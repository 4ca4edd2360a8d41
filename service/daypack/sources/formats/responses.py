"""Items of OpenAI's Responses API other than messages, as Codex and message lists hold them."""

import re

from daypack.sources.formats.blocks import output_of, text_of
from daypack.sources.formats.records import Record, parse_or_keep
from daypack.sources.formats.transcript import Transcript

_PREAMBLE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Duration|Original token count|Total output lines): .*\n"
    r"|(?P<status>(?:Exit code:|Process exited with code) (?P<code>-?\d+)\n|Process running with session ID \d+\n))+"
    r"Output:\n?"
)
_FAILURE = re.compile(r"(?:\w+ ){1,2}failed\b|failed (?:to|in)\b|aborted\b|\w+(?: command)? rejected\b|execution error")


def read_item(item: Record, out: Transcript) -> None:
    kind, call_id = item.get("type") or "", item.get("call_id")
    if kind == "reasoning":
        out.add("reasoning", text_of(item.get("content") or item.get("summary"), out))
    elif kind in ("function_call", "custom_tool_call"):
        prefix = f"{namespace.rstrip('_')}__" if (namespace := item.get("namespace")) else ""
        out.call(prefix + item["name"], parse_or_keep(item.get("arguments", item.get("input"))), call_id)
    elif kind.endswith("_call"):  # a built-in tool, such as web_search_call
        out.call(kind.removesuffix("_call"), parse_or_keep(item.get("action", item.get("arguments"))), call_id)
    elif kind.endswith("_call_output"):
        output = output_of(item.get("output"), out)
        text, failed = command_output(output) if isinstance(output, str) else (output, False)
        out.result(text, call_id, failed=failed)
    elif kind == "tool_search_output":
        out.skip("system_prompt")
    else:
        out.unknown(kind)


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
