"""Keeps a running conversation under a budget. docs/library.md describes the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from daypack.compaction.conversation import Message, cuts, messages_of
from daypack.compaction.packing import last_request, packed
from daypack.compaction.reading import history_and_notice
from daypack.compaction.sizes import EMPTY_LIST, json_bytes, suffix_sizes
from daypack.compaction.writing import check_writable, opening
from daypack.sources.formats.frameworks.objects import records_from
from daypack.sources.limits import too_deep
from daypack_selectors.packer import MAX_BUDGET
from daypack_selectors.receipt import Receipt
from daypack_selectors.refusal import Refusal

_FILL = 0.75
"""Of the room beside the system messages. A list that was filled to the brim would be rewritten on every turn."""
_KEPT_SHARE = 0.3
"""Of the target's room, for the newest messages."""
_TURN_SHARE = 0.6
"""As far as they may stretch to keep the user's last message."""
_LEAST_ENVELOPE = 400


@dataclass(frozen=True)
class Compaction:
    messages: list[Any]
    """A new list. All but the envelope's message are the caller's own objects."""
    receipt: Receipt
    envelope: str
    """Empty if the list fitted as it was."""
    size: int
    """Of `messages`, in bytes of compact JSON."""


def compact(
    given: Sequence[Any], budget: int, *, target: int | None = None, task: str | None = None, mask: bool = True
) -> Compaction:
    """`daypack.compact`, for arguments of the right types. Opens no file."""
    _check_limits(budget, target)
    given = list(given)
    records = records_from(given)
    messages = messages_of(records)
    sizes = suffix_sizes(records, budget)
    if not given or 0 in sizes:
        return Compaction(given, Receipt(outcome="empty", budget_bytes=budget), "", sizes.get(0, EMPTY_LIST))
    check_writable(messages)
    try:
        return _compacted(given, messages, sizes, budget, target, task, mask)
    except RecursionError:
        raise too_deep() from None


def _check_limits(budget: int, target: int | None) -> None:
    if budget > MAX_BUDGET:
        raise Refusal("too_large", f"The budget is above the limit of {MAX_BUDGET:,} bytes.")
    if budget < EMPTY_LIST:
        raise Refusal("budget_too_small", f"The budget must be at least {EMPTY_LIST} bytes, the size of an empty list.")
    if target is not None and not 0 < target <= budget:
        raise Refusal("invalid_request", f"The target must be above 0 and at most the budget of {budget:,} bytes.")


def _compacted(
    given: list[Any],
    messages: list[Message],
    sizes: Mapping[int, int],
    budget: int,
    target: int | None,
    task: str | None,
    mask: bool,
) -> Compaction:
    def opening_bytes(cut: int, envelope: str = "") -> int:
        """With the comma after it, and without the brackets."""
        return json_bytes(records_from(opening(given, messages[:cut], envelope))) - 1

    first = next((index for index, message in enumerate(messages) if message.speaker != "system"), len(messages))
    allowed = [cut for cut in cuts(messages) if cut > first]
    fixed = opening_bytes(allowed[0]) if allowed else 0
    if not allowed or sizes.get(allowed[0], budget) + fixed + _LEAST_ENVELOPE > budget:
        raise _cannot_fit(messages, allowed, fixed, budget)
    room = int((budget - fixed) * _FILL) if target is None else max(target - fixed, 0)
    usual = max(int(room * (1 - _KEPT_SHARE)), _LEAST_ENVELOPE)
    within = {cut: sizes[cut] for cut in allowed if sizes.get(cut, budget) + fixed + _LEAST_ENVELOPE <= budget}
    cut = _chosen_cut(messages, within, room, most=budget - fixed - usual // 2)

    history, notice = history_and_notice(messages, cut)
    # What an envelope leaves out is gone for good, so a large last step or request takes the room to grow first.
    wanted = max(room - sizes[cut], usual * 3 // 4, _LEAST_ENVELOPE)
    most = budget - sizes[cut] - opening_bytes(cut)
    if (request := last_request(history)) is not None and history.occurrences[request].ref not in history.held:
        with_request = json_bytes(history.occurrences[request].text) + max(usual // 3, _LEAST_ENVELOPE)
        wanted = max(wanted, with_request) if with_request <= most else wanted
    envelope, receipt = packed(history, task, notice, min(wanted, most), mask)
    receipt = receipt.model_copy(update={"budget_bytes": budget})
    size = opening_bytes(cut, envelope) + sizes[cut]
    return Compaction([*opening(given, messages[:cut], envelope), *given[cut:]], receipt, envelope, size)


def _chosen_cut(messages: Sequence[Message], sizes: Mapping[int, int], room: int, most: int) -> int:
    """`sizes` holds the cuts that fit, newest first. Up to `most` bytes may be kept so that the roles alternate."""
    # The envelope is a user's message, so the model's should come next. Some providers insist on that.
    replies = [cut for cut, size in sizes.items() if messages[cut].speaker == "assistant" and size <= most]
    request = next((cut for cut in sizes if messages[cut].speaker == "user"), -1)
    before_request = next((cut for cut in replies if cut < request), None)
    if not replies or (request == next(iter(sizes)) and before_request is None):
        return next(iter(sizes))
    choices = [cut for cut in replies if sizes[cut] <= room * _KEPT_SHARE] or replies[:1]
    if before_request is not None and sizes[before_request] <= room * _TURN_SHARE:
        return min(before_request, choices[-1])
    # In the middle of a turn, a model that thinks expects the kept part of that turn to open with its reasoning.
    thinking = [cut for cut in replies if messages[cut].reasons and cut > request and sizes[cut] <= room * _TURN_SHARE]
    if choices[-1] > request and thinking:
        return min((cut for cut in thinking if cut >= choices[-1]), default=thinking[0])
    return choices[-1]


def _cannot_fit(messages: Sequence[Message], allowed: Sequence[int], fixed: int, budget: int) -> Refusal:
    records = [message.record for message in messages]
    if not allowed:
        needs = f"takes {json_bytes(records):,}, and has no older message that could be left out"
    else:
        last = json_bytes(records[allowed[0] :])
        needs = (
            f"needs {fixed + last + _LEAST_ENVELOPE:,}: {last:,} for its last step, from message {allowed[0] + 1} on, "
            f"which is never cut, and {fixed + _LEAST_ENVELOPE:,} for any system messages and the smallest envelope"
        )
    return Refusal("budget_too_small", f"A budget of {budget:,} bytes is too small. The list {needs}.")
