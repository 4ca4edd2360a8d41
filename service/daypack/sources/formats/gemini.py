"""Gemini CLI chats: a change log to replay, or, before 0.39, one document of messages."""

import re
from dataclasses import dataclass
from typing import Any

from daypack.sources.formats.blocks import blocks_of
from daypack.sources.formats.reader import MALFORMED, Reader
from daypack.sources.formats.records import Record, parse_or_keep
from daypack.sources.formats.tags import Tags, inside, unwrapped
from daypack.sources.formats.transcript import Transcript

_INJECTED = Tags("session_context", "hook_context")
_NOTICE = re.compile(
    r"System: |This is the Gemini CLI\. We are setting up|Here is (?:the|a summary of changes in the) user's editor"
)
_REFERENCED_FILES = "--- Content from referenced files ---"
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_SHELL_START = "I ran the following shell command:\n```sh\n"
_SHELL_MIDDLE = "\n```\n\nThis produced the following result:\n```\n"
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_SHELL_NOISE = re.compile(
    r"\n(?:Process Group PGID: \S+|(?:Error|Signal|Background PIDs): \(none\)|Exit Code: 0)$", re.M
)


@dataclass(slots=True, eq=False)
class _Message:
    number: int
    """The line that first wrote it."""
    record: Record
    text: str
    original: "_Message | None" = None
    """What it is a copy of: compaction writes the kept tail again under new ids."""
    kept_from: int | None = None
    """On a summary: where that tail starts."""
    removed: bool = False

    @property
    def is_summary(self) -> bool:
        return self.record["type"] == "user" and self.text.lstrip().startswith(("<state_snapshot>", "<scratchpad>"))


class Gemini(Reader):
    name = "gemini-cli"

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)
        self._messages: dict[str, _Message] = {}
        self._by_text: dict[tuple[str, str], _Message] = {}
        self._compacting: _Message | None = None
        """The summary, until its originals are removed or the conversation goes on."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.keys() >= {"sessionId", "projectHash"} or record.get("type") == "gemini"

    def take(self, record: Record) -> None:
        if "id" in record and "type" in record:
            self._write(record)
        elif "$set" in record:
            if "messages" in record["$set"]:
                self._set(record["$set"]["messages"])
        elif "$rewindTo" in record:
            self._rewind(record["$rewindTo"])
        elif "$patch" in record:
            self._patch(record["$patch"])
        elif "sessionId" in record:
            self.out.session_id = record["sessionId"]
            self.out.delegated = record.get("kind") == "subagent"
        else:
            self.out.unknown(record.get("type") or next(iter(record)))

    def finish(self) -> None:
        for message in self._messages.values():
            if message.number != self.out.number:
                self.out.begin(message.number)
            try:
                self._read(message)
            except MALFORMED:
                self.out.unreadable += 1

    def _write(self, record: Record) -> None:
        for call in record.get("toolCalls") or ():
            call.pop("resultDisplay", None)  # a whole terminal screen, cell by cell
        text = _text(record.get("content"))
        if message := self._messages.get(record["id"]):
            message.record, message.text, message.removed = record, text, False
            return
        message = self._messages[record["id"]] = _Message(self.out.number, record, text)
        summary = self._compacting
        if message.is_summary:
            self._compacting = message
        elif summary and (original := self._by_text.get((record["type"], text))):
            message.original = original
            summary.kept_from = summary.kept_from or (original.number if text else None)
        elif text != _ACKNOWLEDGEMENT and (text or not summary):
            self._compacting = None
            self._by_text[record["type"], text] = message

    def _patch(self, patch: Record) -> None:
        for update in patch.get("updates") or ():
            if (message := self._messages.get(update["id"])) and "content" in update:
                message.text = _text(update["content"])
                self._by_text.setdefault((message.record["type"], message.text), message)
        if patch.get("removeIds"):
            self._remove(patch["removeIds"])

    def _set(self, records: list[Record]) -> None:
        for record in records:
            known = self._messages.get(record["id"])
            self._write({**known.record, **record} if known else record)
        self._remove(list(self._messages.keys() - {record["id"] for record in records}))

    def _remove(self, ids: list[str]) -> None:
        """What compaction removes stays, and so does hook context, which may hold an envelope."""
        latest = next((message for message in reversed(self._messages.values()) if message.is_summary), None)
        for message in filter(None, map(self._messages.get, ids)):
            if not (latest and message.number < latest.number) and not message.text.endswith("</hook_context>"):
                message.removed = True
        self._compacting = None

    def _rewind(self, target: str) -> None:
        """Drops the target and all that follows: everything, if the target is unknown."""
        original = None
        while self._messages:
            name, message = self._messages.popitem()
            self.out.skip("rewound")
            if name == target:
                original = message.original
                break
        for message in reversed(self._messages.values()):
            if original is None or message.number < original.number:
                break
            message.removed = message.removed or not message.is_summary

    def _read(self, message: _Message) -> None:
        kind = message.record["type"]
        if message.original:
            self.out.skip("repeat")
        elif message.removed:
            self.out.skip("rewound")
        elif message.is_summary:
            self.out.compaction(message.kept_from)
            self.out.add("summary", inside(message.text, "state_snapshot").strip() or message.text)
        elif kind == "user":
            self._user(message)
        elif kind == "gemini" and message.text != _ACKNOWLEDGEMENT:
            self._reply(message)
        elif kind in ("gemini", "info", "warning", "error"):
            self.out.skip("injected")
        else:
            self.out.unknown(kind)

    def _user(self, message: _Message) -> None:
        parts = blocks_of(message.record.get("content"))
        self.out.skip("attachment", sum("inlineData" in part or "fileData" in part for part in parts))
        if typed := _text(message.record.get("displayContent")):
            self.out.context(message.text)
            self.out.user(typed, _INJECTED)
        elif any("functionResponse" in part for part in parts):
            self.out.skip("repeat")
        elif message.text.startswith(_SHELL_START):
            command, _, output = message.text.removeprefix(_SHELL_START).partition(_SHELL_MIDDLE)
            self.out.shell(command, output.removesuffix("\n```"))
        elif _NOTICE.match(message.text):
            self.out.skip("injected")
        else:
            text, files, _ = self.out.without_envelopes(message.text).partition(_REFERENCED_FILES)
            self.out.skip("injected", bool(files))
            self.out.user(text.rstrip() if files else text, _INJECTED)

    def _reply(self, message: _Message) -> None:
        thoughts = message.record.get("thoughts") or ()
        self.out.add("reasoning", "\n\n".join(t.get("description") or t.get("subject") or "" for t in thoughts))
        self.out.add("assistant", message.text)
        for call in message.record.get("toolCalls") or ():
            self.out.call(call["name"], call.get("args"), call.get("id"))
            self._result(call)

    def _result(self, call: Record) -> None:
        parts = blocks_of(call.get("result"))
        response = next((part["functionResponse"]["response"] for part in parts if "functionResponse" in part), None)
        if response is None and not parts:
            self.out.next_ref()  # Held for the result, so that the refs after it do not move when it comes.
            return
        output = _text(parts) if response is None else response.get("output", response.get("error", response))
        failed = call.get("status") in ("error", "cancelled") or "error" in (response or ())
        if isinstance(output, str):
            output = unwrapped(output, "untrusted_context")
            if call["name"] == "run_shell_command":
                failed = failed or _EXIT_CODE.search(output[-200:]) is not None
                output = output.removeprefix("Output: ")
                output = output[:-200] + _SHELL_NOISE.sub("", output[-200:])
        match parse_or_keep(output) if call["name"] == "ask_user" else None:
            case {"answers": dict(answers)} if answers:
                for answer in answers.values():
                    self.out.user(answer, call_id=call.get("id"))
            case _:
                self.out.result(output, call.get("id"), failed=failed)


def _text(content: Any) -> str:
    return "\n".join(part["text"] for part in blocks_of(content) if "text" in part and not part.get("thought"))
