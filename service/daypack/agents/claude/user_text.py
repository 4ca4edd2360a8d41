"""What the text in a Claude Code `user` record is. Much of it was not written by the user."""

import re

from daypack.sources.formats.blocks import is_error, output_of
from daypack.sources.formats.records import Record
from daypack.sources.formats.tags import Tags, inside, unwrapped, without_reminders
from daypack.sources.formats.transcript import Transcript

INJECTED = Tags(
    "system-reminder",
    "ide_(?:opened_file|selection|diagnostics)",
    "local-command-(?:caveat|stdout|stderr)",
    "(?:task|bash|agent)-notification",
    "(?:teammate|agent|cross-session)-message",
    "(?:session-start|user-prompt-submit|pre-tool-use|post-tool-use)-hook",
    "channel(?= source=)",
    "tick",
)

_NOTICE = re.compile(
    r"\s*(?:\[Request interrupted by user[^\]]*\]\s*$|\[Image: (?:source|original)[^\]]*\]\s*$"
    r"|<(?:task|bash|agent)-notification>|\{\"task_id\":|Caveat: The messages below were generated"
    r"|(?:Stop|SubagentStop|\w+ToolUse\S*) hook feedback:|Operation stopped by hook|Base directory for this skill: "
    r"|Unknown (?:skill|slash command): \S+$|Continue from where you left off\.$|Tool loaded\.$)"
)
_NOTIFICATION = re.compile(r"\s*<(?:task|bash|agent)-notification>")
_SKILL_START = "Base directory for this skill: "
_PASTE_FRAME = re.compile(r"^</?pasted_content id=\"[^\"\n]*\">(?:\n|\Z)", re.MULTILINE)
_SUMMARY_START = "This session is being continued from a previous conversation"
_SUMMARY_END = re.compile(r"\n(?:If you need specific details from before|Please continue the conversation from)")
_PLAN_START = "Implement the following plan:\n"
_PLAN_END = "\n\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
_REFUSAL = re.compile(r"(?:The user doesn't want to|Permission for this tool use was denied)[^\n]*")
_REASON = re.compile(r"(?: To tell you how to proceed,)? [Tt]he user said:\n")
_AFTER_REASON = "\n\nNote: The user's next message may contain"
_CANNED_REASON = re.compile(r"\s*The user (?:wants to clarify these questions|has indicated they have provided enough)")


def is_notice(text: str) -> bool:
    return _NOTICE.match(text) is not None


def read_notice(text: str, out: Transcript, call_id: str | None = None) -> None:
    """Text that the harness wrote. It may carry a background task's report, or the skill that `call_id` loaded."""
    if _NOTIFICATION.match(text):
        head, _, rest = text.partition("<result>")
        report = rest.rpartition("</result>")[0] or inside(head, "event") or inside(head, "summary")
        failed = inside(head, "status") in ("failed", "killed")
        if report:
            out.report(report.strip(), inside(head, "tool-use-id") or None, failed=failed)
            return
    if text.startswith(_SKILL_START):
        out.instructions(text, call_id)
    else:
        out.skip("injected")


def is_summary(record: Record, text: str) -> bool:
    return bool(record.get("isCompactSummary")) or text.startswith(_SUMMARY_START)


def summary_in(text: str) -> str:
    """The model's summary without the harness's words around it."""
    if text.startswith(_SUMMARY_START):
        text = text.partition("\n")[2] or text
    return _SUMMARY_END.split(INJECTED.cut(text)[0])[0].strip()


def read_prompt(record: Record, text: str, out: Transcript) -> bool:
    """Whether the user started a turn with `text`."""
    if text.lstrip().startswith(("<command-name>", "<command-message>")):
        return _read_command(text, out)
    if record.get("planContent") or (text.startswith(_PLAN_START) and _PLAN_END in text):
        # The model wrote this plan; the user approved it and cleared the context.
        out.add(
            "assistant", record.get("planContent") or text.removeprefix(_PLAN_START).partition(_PLAN_END)[0].strip()
        )
        out.user(text.partition(_PLAN_END)[2].partition(_PLAN_FEEDBACK)[2])
        return True
    if is_notice(text):
        read_notice(text, out)
        return False
    text = out.without_envelopes(text)
    if "<pasted_content " in text:
        text = _PASTE_FRAME.sub("", text).strip()
    return out.user(unwrapped(text, "user-memory-input"), INJECTED)


def read_result(record: Record, block: Record, out: Transcript) -> None:
    """A tool result. It holds the user's words only where the harness says so: output cannot pose as the user."""
    call_id, details = block.get("tool_use_id"), record.get("toolUseResult")
    if isinstance(details, dict):
        if details.get("answers") and ("questions" in details or out.tool_called(call_id) == "AskUserQuestion"):
            _read_answers(details, call_id, out)
            return
        if "totalToolUseCount" in details and details.get("content"):  # a subagent's report, without its frame
            out.result(output_of(details["content"], out), call_id)
            return
    output = output_of(block.get("content"), out)
    if isinstance(output, str):
        output = unwrapped(without_reminders(output), "tool_use_error", "persisted-output", "system-reminder")
        if is_error(block) and _read_refusal(record, output, call_id, out):
            return
    out.result(output, call_id, failed=is_error(block))


def _read_command(text: str, out: Transcript) -> bool:
    name, arguments = inside(text, "command-name").strip(), inside(text, "command-args").strip()
    # A command for the model starts with its message. One for the program, such as /exit, asks nothing of the agent.
    typed = f"/{name.removeprefix('/')} {arguments}".rstrip()
    if text.lstrip().startswith("<command-message>") or (arguments and (out.delegated or _asks_the_model(name))):
        return out.user(typed)
    if arguments:
        out.local_command(typed)
    else:
        out.skip("injected")
    return bool(arguments)


def _asks_the_model(command: str) -> bool:
    """Of the program's own commands, these pass their arguments on. A name with a colon is a plugin's."""
    return command.removeprefix("/") in ("goal", "plan") or ":" in command


def _read_answers(details: Record, call_id: str | None, out: Transcript) -> None:
    annotations = details.get("annotations") or {}
    for question, answer in details["answers"].items():
        out.user(answer if isinstance(answer, str) else ", ".join(answer), call_id=call_id)
        out.user(annotations.get(question, {}).get("notes") or "", call_id=call_id)


def _read_refusal(record: Record, output: str, call_id: str | None, out: Transcript) -> bool:
    reason = record.get("userFeedback")
    if _REFUSAL.match(output):
        notice, *said = _REASON.split(output, maxsplit=1)
        reason = reason or "".join(said).partition(_AFTER_REASON)[0]
        out.result(notice, call_id, failed=True)
    elif record.get("holdsPersonsWords") and (record.get("permissionDecision") or {}).get("source") == "user_reject":
        reason = reason or output  # An SDK host sends the reason alone.
    elif not reason:
        return False
    if not _CANNED_REASON.match(reason):
        out.user(reason, call_id=call_id)
    return True


def read_sent_message(text: str, out: Transcript) -> bool:
    """A message without its record. False: nothing in it shows that Claude Code wrote it."""
    if is_summary({}, text):
        out.add("summary", summary_in(text))
    elif is_notice(text) or text.startswith(_PLAN_START) or "</" in text:
        read_prompt({}, text, out)
    else:
        return False
    return True
