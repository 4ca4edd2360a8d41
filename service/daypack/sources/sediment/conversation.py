"""A call's parts as occurrences. A ref is a part's number in the call, so it stays as the session grows."""

from collections.abc import Sequence

from daypack.sources.agent import agents
from daypack.sources.formats.tags import Tags, without_reminders
from daypack.sources.formats.transcript import Transcript
from daypack.sources.limits import too_deep
from daypack.sources.sediment.wire import SYSTEM_ROLES, Item, SedimentToolCall, SedimentToolResult, Text
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence

# A call does not name its agent, so every agent's wrappers are cut.
_CONTEXT = Tags(*(name for agent in agents() for name in agent.wrappers))


def history_of(session_id: str, items: Sequence[Item], warnings: Sequence[str]) -> History:
    out = Transcript()
    out.session_id = session_id
    out.warnings += warnings
    try:
        for number, item in enumerate(items, 1):
            out.begin(number)
            _read(item, out)
    except RecursionError:
        raise too_deep() from None
    return out.history("sediment")


def items_behind(occurrences: Sequence[Occurrence], items: Sequence[Item]) -> list[Item]:
    numbers = dict.fromkeys(int(occurrence.ref.partition(".")[0]) for occurrence in occurrences)
    return [items[number - 1] for number in numbers]


def _read(item: Item, out: Transcript) -> None:
    # The part's type comes before the role: an Anthropic tool result has the role `user`.
    match item.part:
        case SedimentToolCall() as call:
            out.call(call.name, call.arguments, call.id)
        case SedimentToolResult(result=result, id=call_id):
            out.result(without_reminders(result) if isinstance(result, str) else result, call_id)
        case Text(type="reasoning", content=text):
            out.add("reasoning", text)
        case Text(content=text):
            _read_text(item.role, text, out)


def _read_text(role: str, text: str, out: Transcript) -> None:
    if role in SYSTEM_ROLES:
        out.context(text, "system_prompt")
    elif role == "assistant":
        out.add("assistant", text)
    elif role in ("tool", "function"):
        out.result(text)
    elif role != "user":
        out.unknown("role")
    else:
        prompt, blocks = _CONTEXT.cut(out.without_envelopes(text))
        out.skip("injected", blocks)
        if not any(agent.read_sent_message(prompt, out) for agent in reversed([*agents()])):
            out.user(prompt)
