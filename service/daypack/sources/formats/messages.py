"""Message lists: OpenAI's Chat Completions and Responses, and Anthropic's Messages."""

from daypack.sources.formats.blocks import blocks_of, is_error, output_of, read_reply, text_of
from daypack.sources.formats.reader import Reader
from daypack.sources.formats.records import Header, Record, parse_or_keep
from daypack.sources.formats.responses import read_item
from daypack.sources.formats.tags import Tags, without_reminders

_INJECTED = Tags("system-reminder", "environment_context", "user_instructions")


class MessageList(Reader):
    name = "messages"

    def take(self, record: Record) -> None:
        match record.get("role"):
            case "user" | "human":
                self._user(record)
            case "assistant" | "ai":
                self._assistant(record)
            case "tool" | "function":
                self._result(record, record.get("tool_call_id"))
            case "system" | "developer":
                self.out.context(text_of(record["content"], self.out), "system_prompt")
            case None if isinstance(record, Header):
                self.out.context(text_of(record.get("system"), self.out), "system_prompt")
            case None:
                read_item(record, self.out)
            case role:
                self.out.unknown(f"role/{role}")

    def _user(self, message: Record) -> None:
        blocks = blocks_of(message["content"])
        for block in blocks:
            if block.get("type") == "tool_result":
                self._result(block, block.get("tool_use_id"))
        said = [block for block in blocks if block.get("type") != "tool_result"]
        self.out.user(text_of(said, self.out), _INJECTED)

    def _assistant(self, message: Record) -> None:
        if isinstance(reasoning := message.get("reasoning_content") or message.get("reasoning"), str):
            self.out.add("reasoning", reasoning)
        read_reply(message.get("content") or message.get("refusal"), self.out)
        for call in message.get("tool_calls") or ():
            self._call(call.get("function") or call.get("custom") or call, call.get("id"))
        if function := message.get("function_call"):
            self._call(function, None)

    def _call(self, function: Record, call_id: str | None) -> None:
        self.out.call(function["name"], parse_or_keep(function.get("arguments", function.get("input"))), call_id)

    def _result(self, result: Record, call_id: str | None) -> None:
        output = output_of(result.get("content"), self.out)
        self.out.result(
            without_reminders(output) if isinstance(output, str) else output, call_id, failed=is_error(result)
        )
