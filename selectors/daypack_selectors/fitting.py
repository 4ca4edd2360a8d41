"""Walks a ranking and decides what fits."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from daypack_selectors.envelope import Pointer
from daypack_selectors.history import History, sizes
from daypack_selectors.outcomes import Omission
from daypack_selectors.ranking import Ranking
from daypack_selectors.room import Room

_LONGEST_HEADER = 100


@dataclass
class Fit:
    taken: set[int] = field(default_factory=set)
    pointers: dict[int, Pointer] = field(default_factory=dict)
    omitted: dict[int, Omission] = field(default_factory=dict)
    """Every position that was not taken."""


def fit(history: History, ranking: Ranking, room: Room) -> Fit:
    result = Fit()
    barred = _barred(history, ranking)
    left = room.bytes
    for position in ranking.pointers:
        ref, kind = history.occurrences[position][:2]
        pointer = Pointer(ref, kind, history.derived(sizes)[position])
        if position not in barred and room.layout.pointer_bytes(pointer) <= left:
            result.pointers[position] = pointer
            left -= room.layout.pointer_bytes(pointer)

    limits = [limit for limit in (room.max_items, ranking.max_items) if limit is not None]
    max_items = min(limits, default=len(history.occurrences))
    requires = {candidate.position: candidate.requires for candidate in ranking.candidates if candidate.requires}
    passed_over: dict[int, Omission] = {}
    for candidate in ranking.candidates:
        position = candidate.position
        if position in result.taken or position in barred:
            continue
        if not ranking.unbounded and not room.fits(position, left):
            passed_over[position] = "budget"
            continue
        group = {p for p in with_requirements(position, requires) - result.taken if barred.get(p) != "held"}
        cost = 0 if ranking.unbounded else room.group_cost(group, left)
        if len(result.taken) + len(group) > max_items:
            passed_over[position] = "item_limit"
        elif cost is None or not group.isdisjoint(barred):
            passed_over[position] = "requirement"
        else:
            result.taken |= group
            left -= cost

    result.pointers = {p: pointer for p, pointer in result.pointers.items() if p not in result.taken}
    result.omitted = _omissions(history, {**ranking.excluded, **passed_over, **barred}, ranking.rest, room)
    for position in result.taken:
        del result.omitted[position]
    return result


def with_requirements(position: int, requires: Mapping[int, tuple[int, ...]]) -> set[int]:
    group, waiting = {position}, [position]
    while waiting:
        new = set(requires.get(waiting.pop(), ())) - group
        group |= new
        waiting += new
    return group


def _barred(history: History, ranking: Ranking) -> dict[int, Omission]:
    if ranking.unbounded:
        return {}
    return {
        position: "reasoning" if occurrence.kind == "reasoning" else "held"
        for position, occurrence in enumerate(history.occurrences)
        if occurrence.kind == "reasoning" or occurrence.ref in history.held
    }


def _omissions(history: History, known: dict[int, Omission], rest: Omission, room: Room) -> dict[int, Omission]:
    omitted = dict.fromkeys(range(len(history.occurrences)), rest) | known
    least_large = room.bytes - _LONGEST_HEADER
    for position, size in enumerate(history.derived(sizes)):
        if size > least_large and omitted[position] == "budget":
            header = room.layout.header_bytes(history.occurrences[position])
            if size + header > room.bytes:
                omitted[position] = "too_large"
    return omitted
