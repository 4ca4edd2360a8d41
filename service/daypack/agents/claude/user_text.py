"""What the text in a Claude Code `user` record is. Much of it was not written by the user."""

import re
from pathlib import PurePath

from daypack.sources.formats.records import Record
from daypack.sources.formats.tags import Tags, inside, unescaped, unwrapped
from daypack.sources.formats.transcript import Transcript

_BESIDE_TYPED_TEXT = ("system-reminder", "ide_(?:opened_file|selection|diagnostics)")
_ADDED_TO_TYPED = Tags(*_BESIDE_TYPED_TEXT)
INJECTED = Tags(
    *_BESIDE_TYPED_TEXT,
    "local-command-(?:caveat|stdout|stderr)",
    "(?:task|bash|agent)-notification",
    "(?:teammate|agent|cross-session)-message",
    "(?:session-start|user-prompt-submit|pre-tool-use|post-tool-use)-hook",
    "channel(?= source=)",
    "tick",
)

_NOTICE = re.compile(
    r"\s*(?:\[Request interrupted by user[^\]]*\]\s*$|\[Image: (?:source|original)[^\]]*\]\s*$"
    r"|\{\"task_id\":.*\}\s*$|Caveat: The messages below were generated.*\s*$"
    r"|(?:Stop|SubagentStop|\w+ToolUse\S*) hook feedback:|Operation stopped by hook|Base directory for this skill: "
    r"|Unknown (?:skill|slash command): \S+$|Continue from where you left off\.$|Tool loaded\.$)"
)
_NOTIFICATION = re.compile(r"\s*<((?:task|bash|agent)-notification|(?:teammate|agent|cross-session)-message)[ >]")
_AFTER_NOTIFICATION = re.compile(r"(?:\n(?:Full transcript available at|Read the output file)\b.*)?\s*")
_SKILL_START = "Base directory for this skill: "
_PASTE_FRAME = re.compile(r"^</?pasted_content id=\"[^\"\n]*\">(?:\n|\Z)", re.MULTILINE)
_SUMMARY_START = "This session is being continued from a previous conversation"
_SUMMARY_END = re.compile(r"\n(?:If you need specific details from before|Please continue the conversation from)")
_PLAN_START = "Implement the following plan:\n"
_PLAN_END = "\n\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "


def is_typed(record: Record) -> bool:
    """Newer versions mark what a person typed. It is theirs, whatever it looks like."""
    origin = record.get("origin")
    by_person = record.get("promptSource") == "typed" or (isinstance(origin, dict) and origin.get("kind") == "human")
    return by_person and not record.get("isMeta")


def is_notice(text: str) -> bool:
    if notification := _NOTIFICATION.match(text):
        _, closed, rest = text.rpartition(f"</{notification[1]}>")
        return bool(closed and _AFTER_NOTIFICATION.fullmatch(rest))
    return _NOTICE.match(text) is not None


def read_notice(text: str, out: Transcript, call_id: str | None = None) -> None:
    """Text that the harness wrote. It may carry another agent's report, or the skill that `call_id` loaded."""
    notification = _NOTIFICATION.match(text)
    head, _, rest = text.partition("<result>")
    if text.startswith(_SKILL_START):
        out.instructions(text, call_id)
    elif notification and notification[1].endswith("message") and '"idle_notification"' not in text:
        out.report(text.strip())
    elif notification and (
        report := rest.rpartition("</result>")[0] or inside(head, "event") or inside(head, "summary")
    ):
        failed = inside(head, "status") in ("failed", "killed")
        out.report(unescaped(report.strip()), inside(head, "tool-use-id") or None, failed=failed)
    else:
        out.context(text)


def read_channel_message(text: str, out: Transcript) -> bool:
    """From a chat that the user connected. Whether a person wrote it: a webhook's event names no sender."""
    start, end = text.find("<channel source="), text.rfind("</channel>")
    if not 0 <= start < end:
        out.report(text)
        return False
    tag, _, words = text[start:end].partition(">")
    if re.search(r' (?:user|user_id|sender|from)="', tag):
        return out.user(words.strip("\n"))
    out.report(words.strip("\n"))
    return False


def is_summary(record: Record, text: str) -> bool:
    return bool(record.get("isCompactSummary")) or (text.startswith(_SUMMARY_START) and not is_typed(record))


def summary_in(text: str) -> str:
    """The model's summary without the harness's words around it."""
    if text.startswith(_SUMMARY_START):
        text = text.partition("\n")[2] or text
    return _SUMMARY_END.split(INJECTED.cut(text)[0])[0].strip()


def read_prompt(record: Record, text: str, out: Transcript) -> bool:
    """Whether the user started a turn with `text`."""
    if is_command(text):
        return _read_command(text, out)
    if record.get("planContent") or (text.startswith(_PLAN_START) and _PLAN_END in text):
        _read_plan(record.get("planContent"), text, out)
        return True
    typed = is_typed(record)
    if is_summary(record, text):  # It can pass through the queue.
        out.add("summary", summary_in(text))
        return False
    if not typed and is_notice(text):
        read_notice(text, out)
        return False
    text, around_pastes = out.without_envelopes(text), None
    if "<pasted_content " in text and len(pieces := _PASTE_FRAME.split(text)) > 1:
        text, around_pastes = "".join(pieces).strip(), "\n\n".join(pieces[::2]).strip()
    injected = _ADDED_TO_TYPED if typed else INJECTED
    return out.user(unwrapped(text, "user-memory-input"), injected, typed=around_pastes)


def is_command(text: str) -> bool:
    text = text.strip()
    return text.startswith(("<command-name>", "<command-message>")) and "</command-name>" in text and text[-1] == ">"


def _read_plan(plan: str | None, text: str, out: Transcript) -> None:
    """The model wrote this plan; the user approved it and cleared the context."""
    written, ended, after = text.removeprefix(_PLAN_START).rpartition(_PLAN_END)
    out.plan(plan or written.strip())
    link, _, feedback = (after if ended else text.rpartition(plan or _PLAN_END)[2]).partition(_PLAN_FEEDBACK)
    transcript = link.partition("read the full transcript at: ")[2].partition("\n")[0].strip()
    out.carries_on(PurePath(transcript).name.partition(".jsonl")[0])
    out.user(feedback)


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


def read_sent_message(text: str, out: Transcript) -> bool:
    """A message without its record. False: nothing in it shows that Claude Code wrote it."""
    if known := is_notice(text) or text.startswith((_PLAN_START, _SUMMARY_START)) or "</" in text:
        read_prompt({}, text, out)
    return known
