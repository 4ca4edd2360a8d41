"""What opens a compacted list, in the caller's own format: the system messages, then the envelope as a user's."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from daypack.compaction.conversation import Message
from daypack.sources.formats.frameworks import LANGCHAIN, PYDANTIC_AI, langchain
from daypack.sources.formats.frameworks.objects import PYDANTIC_AI_MESSAGES
from daypack.sources.formats.frameworks.pydantic_ai import is_instruction
from daypack_selectors.refusal import Refusal


def check_writable(messages: Sequence[Message]) -> None:
    for number, message in enumerate(messages, 1):
        if message.framework and message.framework not in (LANGCHAIN, PYDANTIC_AI):
            raise Refusal(
                "unrecognised_format",
                f"Message {number} is in the {message.framework.title} format, which `pack` reads but `compact` cannot "
                "write. It writes OpenAI, Anthropic, LangChain and pydantic-ai messages.",
            )
        if (message.framework is PYDANTIC_AI) != (messages[0].framework is PYDANTIC_AI):
            raise Refusal("unrecognised_format", "The list mixes pydantic-ai's messages with others.")


def opening(given: Sequence[Any], older: Sequence[Message], envelope: str) -> list[Any]:
    """What takes the place of the older messages. `given` starts with them, as the caller holds them."""
    if older[0].framework is PYDANTIC_AI:
        return [_request(given, older, envelope)]
    system = _last_of_each((repr(item.chat), given[at]) for at, item in enumerate(older) if item.speaker == "system")
    like = next((index for index, message in enumerate(older) if message.framework is LANGCHAIN), None)
    if like is None:
        return [*system, {"role": "user", "content": envelope}]
    # LangGraph would give a message without an id a random one, and so change the list's size.
    fields = {"content": envelope, "type": "human", "id": "daypack-envelope"}
    types = sys.modules.get("langchain_core.messages")
    if types and isinstance(given[like], types.BaseMessage):
        return [*system, types.HumanMessage(**fields)]
    return [*system, langchain.with_fields(older[like].record, fields)]


def _request(given: Sequence[Any], older: Sequence[Message], envelope: str) -> Any:
    """pydantic-ai keeps system prompts as parts of a request."""
    system = _last_of_each(
        (part.get("context_id") or part["content"], _parts(request)[index])
        for request, message in zip(given, older, strict=False)
        for index, part in enumerate(message.record["parts"])
        if is_instruction(part) and part.get("scope") != "request"
    )
    # The first part's time, since the present one would make each result differ.
    first: Any = next(iter(_parts(given[0])), {})
    fields = first if isinstance(first, dict) else vars(first)
    prompt = {"content": envelope, **({"timestamp": fields["timestamp"]} if "timestamp" in fields else {})}
    if isinstance(given[0], dict):
        return {"parts": [*system, {**prompt, "part_kind": "user-prompt"}], "kind": "request"}
    types = sys.modules[PYDANTIC_AI_MESSAGES]
    return types.ModelRequest(parts=[*system, types.UserPromptPart(**prompt)])


def _last_of_each(keyed: Iterable[tuple[Hashable, Any]]) -> list[Any]:
    """A reminder that a loop repeats must not fill the budget, and one that was given again overrides those between."""
    last: dict[Hashable, Any] = {}
    for key, value in keyed:
        last.pop(key, None)
        last[key] = value
    return list(last.values())


def _parts(request: Any) -> Any:
    return request["parts"] if isinstance(request, dict) else request.parts
