"""The baseline: the scoring and order of Sediment's keyword policy, version 1."""

import json
import re

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.occurrence import Occurrence
from daypack_selectors.outcomes import Omission
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room

_TOKEN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+")
_MAX_QUERY_BYTES = 2048
_STOP_WORDS = frozenset(
    _TOKEN.findall(
        "a an and are as at be by did do does for from how i in is it of on or that the this to was were "
        "what when where which who why with"
    )
)


class Overlap:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        query = _query(task)
        if not query:
            return Ranking([])
        scored = [(len(query & tokens), position) for position, tokens in enumerate(history.derived(_corpus))]
        candidates: list[Candidate] = []
        repeats: dict[int, Omission] = {}
        seen = set()
        for score, position in sorted((hit for hit in scored if hit[0]), key=lambda hit: -hit[0]):
            occurrence = history.occurrences[position]
            content = (occurrence.kind, occurrence.call_id, occurrence.text)
            if content in seen:
                repeats[position] = "repeat"
            else:
                seen.add(content)
                candidates.append(Candidate(position, "shares words with the task", score))
        return Ranking(candidates, excluded=repeats)


def _query(task: str) -> frozenset[str]:
    """Empty for a task that Sediment would refuse."""
    try:
        refused = len(task.encode()) > _MAX_QUERY_BYTES
    except UnicodeEncodeError:
        refused = True
    return frozenset() if refused else _tokens(task) - _STOP_WORDS


def _corpus(history: History) -> list[frozenset[str]]:
    return [_tokens(_searched(occurrence)) for occurrence in history.occurrences]


def _searched(occurrence: Occurrence) -> str:
    if occurrence.kind == "reasoning":
        return ""
    if occurrence.kind not in ("tool_call", "tool_result"):
        return occurrence.text
    value = occurrence.text if occurrence.data is None else occurrence.data
    try:
        canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    except ValueError:
        return ""
    return f"{occurrence.tool or ''} {canonical}" if occurrence.kind == "tool_call" else canonical


def _tokens(text: str) -> frozenset[str]:
    return frozenset(map(str.lower, _TOKEN.findall(text)))
