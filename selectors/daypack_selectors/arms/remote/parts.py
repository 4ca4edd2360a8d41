"""Cutting a long text into parts that a model can choose one by one, and joining what it chose into one excerpt."""

from collections.abc import Iterable, Iterator

from daypack_selectors.ranking import Candidate
from daypack_selectors.room import Room

_PART = 600
"""The most characters in a part. The last may have half as many again, so that no scrap is left."""
_BREAKS = ("\n\n", "\n", ". ", " ")


def parts_of(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _PART * 3 // 2:
        breaks = (text.rfind(mark, start + _PART // 4, start + _PART) for mark in _BREAKS)
        end = next((found + 1 for found in breaks if found > 0), start + _PART)
        yield text[start:end]
        start = end
    yield text[start:]


def accumulated(candidates: Iterable[Candidate], room: Room) -> Iterator[Candidate]:
    """The packer lets a later excerpt of an occurrence replace an earlier one, so each is made to hold those before."""
    quoted: dict[int, list[tuple[int, int]]] = {}
    for candidate in candidates:
        if candidate.citation is None:
            yield candidate
            continue
        text, spans = room.outgoing(candidate.position).text, quoted.setdefault(candidate.position, [])
        for excerpt in room.pointer(candidate.position, candidate.citation).excerpts:
            spans.append((start := text.index(excerpt), start + len(excerpt)))
        excerpts = tuple(text[start:end].strip("\n") for start, end in _joined(spans))
        yield candidate._replace(citation=candidate.citation._replace(excerpts=excerpts))


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
