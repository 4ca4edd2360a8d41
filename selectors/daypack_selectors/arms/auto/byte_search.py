"""Texts that are too many to weigh, searched as plain bytes. StringZilla is 20 times as fast as `bytes.find`."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from operator import itemgetter

import stringzilla

from daypack_selectors.history import History

_BLOCK = 1024
"""Texts are joined by the block, so that a grown session joins only its last one again."""
_LEAST_HEAD = 256

_Block = tuple[bytes, list[int]]
"""Texts joined, and where each starts."""


class ByteSearch:
    """In a very long session it holds only the start of each text."""

    def __init__(self, history: History, most_bytes: int) -> None:
        head = max(most_bytes >> len(history.occurrences).bit_length(), _LEAST_HEAD)
        self._blocks = history.carried(_blocks, head)

    def holding(self, term: str, most: int) -> list[tuple[int, int]]:
        """Positions whose text holds `term`, from the newest block back, each with the byte at which it does."""
        # A stem's last e or i may not be in the word: "stage" stands for "staging", and "retri" for "retry".
        needle = (term[:-1] if term[-1] in "ei" and len(term) > 4 else term).encode()
        hits: list[tuple[int, int]] = []
        for number, (joined, starts) in reversed(list(enumerate(self._blocks))):
            at = 0
            while len(hits) < most and (found := stringzilla.find(joined, needle, at)) >= 0:
                text = bisect_right(starts, found) - 1
                hits.append((number * _BLOCK + text, found - starts[text]))
                at = starts[text + 1]
        return hits


def _blocks(history: History, earlier: list[_Block], start: int, head: int) -> list[_Block]:
    kept, occurrences = start // _BLOCK, history.occurrences
    starts = range(kept * _BLOCK, len(occurrences), _BLOCK)
    return earlier[:kept] + [_joined(map(itemgetter(2), occurrences[at : at + _BLOCK]), head) for at in starts]


def _joined(texts: Iterable[str], head: int) -> _Block:
    heads = [text[:head].encode(errors="replace") for text in texts]
    return b"".join(heads).lower(), [0, *accumulate(map(len, heads))]
