"""Texts that are too many to index, searched as plain bytes. StringZilla is 20 times as fast as `bytes.find`."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import stringzilla

from daypack_selectors.occurrence import Occurrence

_MOST_BYTES, _LEAST_HEAD = 16_000_000, 300
_MOST_HITS = 30


class ByteSearch:
    """In a very long session it holds only the start of each text."""

    def __init__(self, occurrences: Sequence[Occurrence], positions: Sequence[int]) -> None:
        head = max(_MOST_BYTES // max(len(positions), 1), _LEAST_HEAD)
        heads = [occurrences[position].text[:head].encode(errors="replace") for position in positions]
        self._positions = positions
        self._bytes = b"".join(heads).lower()
        self._ends = list(accumulate(map(len, heads)))

    def holding(self, term: str) -> list[int]:
        """The first few positions whose text holds `term`."""
        # A stem's last e or i may not be in the word: "stage" stands for "staging", and "retri" for "retry".
        needle, start = (term[:-1] if term[-1] in "ei" and len(term) > 4 else term).encode(), 0
        hits: list[int] = []
        while len(hits) < _MOST_HITS and (found := stringzilla.find(self._bytes, needle, start)) >= 0:
            number = bisect_right(self._ends, found)
            hits.append(self._positions[number])
            start = self._ends[number]
        return hits
