"""Whether the final call's conversation contains the earlier calls.

Sediment does not say, and after a compaction or a side request it does not. Every call stores the whole
conversation again, so reading all of them would take time that grows with the square of the session.
"""

import json
from collections import Counter
from collections.abc import Sequence

from daypack.sources.sediment.api import BATCH, Sediment
from daypack.sources.sediment.wire import SYSTEM_ROLES, Item, Reference, Text
from daypack_selectors.refusal import Refusal

_CLOSELY_CHECKED_CALLS = 4


def containment_warnings(sediment: Sediment, earlier_calls: Sequence[str], final: Sequence[Item]) -> list[str]:
    """The latest calls are checked by their last parts, and all older ones by the start of their reply."""
    older, latest = earlier_calls[:-_CLOSELY_CHECKED_CALLS], earlier_calls[-_CLOSELY_CHECKED_CALLS:]
    try:
        last_parts = [reference for call in latest for reference in _last_parts(sediment, call)]
        items = _reply_openings(sediment, older) + sediment.read(last_parts, "containment")
    except Refusal as refusal:
        if refusal.reason not in ("evidence_unavailable", "too_large"):
            raise
        return [f"could not verify that Sediment's final call contains the earlier calls ({refusal.reason})"]

    present = Counter(map(_content, final))
    by_call: dict[str, Counter[str]] = {}
    for item in items:
        by_call.setdefault(item.reference.inference_call_id, Counter())[_content(item)] += 1
    missing = sum(not parts <= present for parts in by_call.values())
    if not missing:
        return []
    return [
        f"Sediment's final call does not contain {missing} of the {len(earlier_calls)} earlier calls "
        "(a compaction or a side request?), so the history is incomplete"
    ]


def _last_parts(sediment: Sediment, call: str) -> list[Reference]:
    """Agents change their system prompts, and drop reasoning, from one call to the next."""
    messages = sediment.manifest(call, "containment").messages
    parts = [part for message in messages if message.role not in SYSTEM_ROLES for part in message.parts]
    return [part.reference for part in parts if part.type != "reasoning"][-BATCH:]


def _reply_openings(sediment: Sediment, calls: Sequence[str]) -> list[Item]:
    """The first part of each reply that is not reasoning. It needs no manifest, so 32 calls take one request."""
    openings: list[Item] = []
    for index in range(BATCH):
        references = [Reference(inference_call_id=c, side="output", message_index=0, part_index=index) for c in calls]
        items = sediment.read(references, "containment", guessed=True)
        openings += [item for item in items if item.part.type != "reasoning"]
        calls = [item.reference.inference_call_id for item in items if item.part.type == "reasoning"]
    return openings


def _content(item: Item) -> str:
    if isinstance(item.part, Text):
        return f"{item.role} {item.part.content.strip()}"
    return json.dumps(dict(item.part), sort_keys=True)
