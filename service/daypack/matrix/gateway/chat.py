"""Conversations held from this process: answering a question, and writing a summary or notes. None retries."""

from daypack.matrix.gateway.gate import Gate, Json
from daypack.matrix.gateway.history_tools import Toolbox
from daypack_validators.schema.manifest import Manifest
from daypack_validators.schema.trace import GateExchange, ToolResult


def opening(gate: Gate, system: str) -> list[Json]:
    return [{"role": "system", "content": system}, {"role": "user", "content": gate.conversation.opening}]


def use_tools(gate: Gate, messages: list[Json], toolbox: Toolbox, rounds: int) -> GateExchange | None:
    """Up to `rounds` requests with tools. Returns the first that runs none, or None when the rounds are spent."""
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


def answer(gate: Gate, toolbox: Toolbox, manifest: Manifest) -> list[str]:
    """The answer's segments: tool rounds, then one attempt without tools, then continuations after a length stop."""
    prompts, limits = manifest.prompts, manifest.plan.limits
    messages = opening(gate, prompts.answer)
    exchange = use_tools(gate, messages, toolbox, limits.tool_rounds) if toolbox.names else gate.ask(messages)
    if exchange is None:
        messages.append({"role": "user", "content": prompts.answer_now})
        exchange = gate.ask(messages)
    segments = [exchange.reply.text]
    while exchange.reply.finish_reason == "length" and len(segments) <= limits.continuations:
        messages += [{"role": "assistant", "content": segments[-1]}, {"role": "user", "content": prompts.go_on}]
        exchange = gate.ask(messages)
        segments.append(exchange.reply.text)
    return segments
