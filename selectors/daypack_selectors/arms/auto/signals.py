"""What makes an occurrence part of the work in hand, whatever the task."""

import re
from collections import Counter, defaultdict
from itertools import repeat
from math import fsum, log, log1p

from daypack_selectors.arms.auto.cues import asks
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History

_NAME = re.compile(r"`[^`\n]{1,80}`|\w[_./]\w+|[a-z][A-Z]\w+|\d{2,}")
_COMMAND = re.compile(r"(?:command|cmd): (?:cd \S+ && )?(?P<line>.*)")
_LOOKS = re.compile(r"(?:ls|cat|sed|rg|grep|find|head|tail|wc|nl|pwd|sleep|echo|git (?:status|diff|log|show))\b")


class Signals:
    def __init__(self, history: History, outline: Outline, index: Index) -> None:
        self._occurrences, self._outline, self._index = history.occurrences, outline, index
        self._topic = _topic(outline, index)
        self._in_calls = frozenset[str]().union(
            *(index.terms(p) for p in index.positions if outline.roles[p] == "call")
        )

    def of(self, position: int) -> dict[str, float]:
        """The signals by the names of their weights. One that is absent is zero."""
        outline, role = self._outline, self._outline.roles[position]
        text, terms = self._occurrences[position].text, self._index.terms(position)
        signals = {
            "distance": log1p(outline.distance[position] / 500),
            "length": log(len(terms) + 1) - 3,
            "topic": log1p(fsum(map(self._topic.get, terms, repeat(0.0)))) - 3,
        }
        if role in ("call", "result"):
            signals["tool_age"] = log1p(outline.steps[position])
            signals["failure"] = position in outline.failures
        else:
            signals["acted_on"] = len(terms & self._in_calls) / (len(terms) + 3)
        if role == "call":
            signals["action"] = _acts(text)
        else:
            signals["reply" if role == "note" else role] = 1
        if role == "user":
            signals["user_length"] = log(len(terms) + 3) - 3
            signals["user_distance"] = signals["distance"]
            signals["question"] = asks(text)
        elif role == "narration":
            signals["names"] = log1p(len(_NAME.findall(text, 0, 1000)))
        elif role == "reply":
            signals["work"] = log1p(outline.work[position])
        return signals


def _topic(outline: Outline, index: Index) -> dict[str, float]:
    """How much each term says about what is being discussed: rare overall, yet said again of late."""
    lately: dict[str, float] = defaultdict(float)
    mentions: Counter[str] = Counter()
    for position in index.positions:
        if outline.roles[position] in ("user", "reply", "narration"):
            nearness = 1 / (1 + outline.distance[position] / 2000)
            mentions.update(index.terms(position))
            for term in index.terms(position):
                lately[term] += nearness
    return {
        term: index.rarity(len(index.postings[term])) * log1p(lately[term] * (1 - 1 / (count + 0.2)))
        for term, count in mentions.items()
    }


def _acts(call: str) -> bool:
    """It runs a command that does more than look around. Looking is quickly done again."""
    command = _COMMAND.search(call, 0, 400)
    return command is not None and not _LOOKS.match(command["line"])
