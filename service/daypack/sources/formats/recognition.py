"""Which format a record belongs to. A hook waits for start-up, so only that format's reader is imported."""

from daypack.sources.formats.reader import Reader
from daypack.sources.formats.records import Record


def reader_for(record: Record) -> type[Reader] | None:
    match record:
        case {"role": str(), "content": _} | {"role": str(), "tool_calls": _}:
            from daypack.sources.formats.messages import MessageList

            return MessageList
        case (
            {"type": "user" | "assistant" | "attachment" | "system", "uuid": _}
            | {"type": "user" | "assistant", "message": dict()}
            | {"type": "queue-operation" | "file-history-snapshot"}
            | {"type": "summary", "leafUuid": _}
        ):
            from daypack.sources.formats.claude_code import ClaudeCode

            return ClaudeCode
        case (
            {"type": "session_meta" | "response_item" | "event_msg" | "turn_context" | "compacted", "payload": _}
            | {"id": _, "timestamp": _, "instructions": _}
            | {"record_type": "state"}
        ):
            from daypack.sources.formats.codex import Codex

            return Codex
        case {"type": "session", "id": _} | {"type": "message" | "message_end", "message": dict()}:
            from daypack.sources.formats.pi import Pi

            return Pi
        case {"sessionId": _, "projectHash": _} | {"type": "gemini", "id": _} | {"type": "user", "id": _, "content": _}:
            from daypack.sources.formats.gemini import Gemini

            return Gemini
        case {"info": {"id": _}}:
            from daypack.sources.formats.opencode import Opencode

            return Opencode
    return None
