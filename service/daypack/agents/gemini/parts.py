"""What the text in a Gemini CLI message is, and the results of its tools."""

import re
from typing import Any

from daypack.sources.formats.blocks import blocks_of
from daypack.sources.formats.records import Record, parse_or_keep
from daypack.sources.formats.tags import Tags, inside, unwrapped
from daypack.sources.formats.transcript import Transcript
from daypack_selectors.envelope_parser import cut_out

_INJECTED = Tags("session_context", "hook_context")
_NOTICE = re.compile(
    r"System: Please continue|Background execution update:\n|This is the Gemini CLI\. We are setting up"
    r"|Here is (?:the|a summary of changes in the) user's editor context"
)
_STEERING = ("User steering update:\n", "User hints:\n")
_REFERENCED_FILES = "--- Content from referenced files ---"
_SHELL_START = "I ran the following shell command:\n```sh\n"
_SHELL_MIDDLE = "\n```\n\nThis produced the following result:\n```\n"
_PLAN_FEEDBACK = "Plan rejected. User feedback: "
_STATUS_LINE = re.compile(r"(?:Exit Code|Process Group PGID|Background PIDs|Signal|Error): .*")
_FAILED_LINE = re.compile(r"Exit Code: -?[1-9]\d*")


def text_in(content: Any) -> str:
    return "\n".join(part["text"] for part in blocks_of(content) if "text" in part and not part.get("thought"))


def read_user(record: Record, text: str, out: Transcript) -> None:
    parts = blocks_of(record.get("content"))
    out.skip("attachment", sum("inlineData" in part or "fileData" in part for part in parts))
    if typed := text_in(record.get("displayContent")):
        out.handed(_hook_envelope_restored(text))
        out.user(typed, _INJECTED)
    elif text.startswith(_STEERING):  # typed while the agent worked
        out.user(inside(text, "user_input").strip("\n"))
    elif any("functionResponse" in part for part in parts):
        out.skip("repeat")
    elif text.startswith(_SHELL_START):
        command, _, output = text.removeprefix(_SHELL_START).partition(_SHELL_MIDDLE)
        out.shell(command, output.removesuffix("\n```"))
    elif _NOTICE.match(text):
        out.skip("injected")
    else:
        text, files, _ = out.without_envelopes(_hook_envelope_restored(text)).partition(_REFERENCED_FILES)
        out.skip("injected", bool(files))
        out.user(text.rstrip() if files else text, _INJECTED)


def read_call(call: Record, out: Transcript) -> None:
    tool, call_id, parts = call["name"], call.get("id"), blocks_of(call.get("result"))
    out.call(tool, call.get("args"), call_id)
    if not parts:
        out.await_result()
        return
    response: Record = next((part["functionResponse"]["response"] for part in parts if "functionResponse" in part), {})
    output = response.get("output", response.get("error", response or text_in(parts)))
    failed = call.get("status") in ("error", "cancelled") or "error" in response
    if isinstance(output, str):
        output = unwrapped(output, "untrusted_context")
        if answers := _users_words(tool, output):
            for answer in answers:
                out.user(answer, call_id=call_id)
            return
        if tool == "run_shell_command":
            output, exited_badly = _shell_output(output)
            failed = failed or exited_badly
    out.result(output, call_id, failed=failed)


def _hook_envelope_restored(text: str) -> str:
    """Gemini escapes `<` and `>` in hook context, but not `&`. Only a checksum can tell which were there before."""
    context = inside(text, "hook_context")
    if not context or any(envelope.intact for envelope in cut_out(context)[1]):
        return text
    restored = context.replace("&lt;", "<").replace("&gt;", ">")
    # At start-up, Daypack's own hook escapes each `@`.
    for original in (restored, restored.replace("\\@", "@")):
        if any(envelope.intact for envelope in cut_out(original)[1]):
            return text.replace(context, original)
    return text


def _users_words(tool: str, output: str) -> list[str]:
    if tool == "exit_plan_mode" and output.startswith(_PLAN_FEEDBACK):
        return [output.removeprefix(_PLAN_FEEDBACK).rsplit("\n\nThe plan is stored at: ", 1)[0]]
    match parse_or_keep(output) if tool == "ask_user" else None:
        case {"answers": dict(answers)}:
            return list(answers.values())
    return []


def _shell_output(output: str) -> tuple[str, bool]:
    """The output without the closing lines that say nothing, and whether the exit code was not zero."""
    lines, status = output.removeprefix("Output: ").rsplit("\n", 5), list[str]()
    while len(lines) > 1 and _STATUS_LINE.fullmatch(lines[-1]):
        line = lines.pop()
        if not line.startswith("Process Group") and not line.endswith((": (none)", "Exit Code: 0")):
            status.insert(0, line)
    return "\n".join(lines + status), any(map(_FAILED_LINE.fullmatch, status))
