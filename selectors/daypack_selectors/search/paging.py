"""Searching a history and reading it by ref, in bounded pages. Knows no transport."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from pydantic import BaseModel

from daypack_selectors.history import History
from daypack_selectors.masking import outgoing
from daypack_selectors.occurrence import Kind
from daypack_selectors.outcomes import Omission
from daypack_selectors.refusal import Refusal
from daypack_selectors.search.bm25 import search
from daypack_selectors.search.refs import positions_of
from daypack_selectors.search.terms import terms

DEFAULT_HITS, MAX_HITS = 8, 50
DEFAULT_PAGE_BYTES, MIN_PAGE_BYTES, MAX_PAGE_BYTES = 8192, 256, 32768
MAX_REFS = 50
MAX_QUERY_CHARACTERS = 2000
_EXCERPT_BYTES = 600
_EXCERPT_LEAD = 100


class Passage(BaseModel, frozen=True):
    """An occurrence, or an unbroken stretch of one."""

    ref: str
    kind: Kind
    text: str
    bytes: int
    """The size of the whole occurrence."""
    offset: int
    """Where `text` starts in it, in bytes."""
    next_offset: int | None
    """Where the rest starts. None: `text` reaches the end."""


class PageReceipt(BaseModel, frozen=True):
    version: Literal[1] = 1
    sessions: tuple[str, ...]
    occurrences: int
    matched: int
    """How many the query matched, or how many refs were asked for."""
    selected: list[str]
    omitted: dict[Omission, int]
    """The matches that this page lacks, by cause."""
    budget_bytes: int
    history_bytes: int
    """The passages' text, which is at most the budget."""
    masked: int
    """Credentials masked in the occurrences that the passages come from."""
    replaced: int
    warnings: list[str]


class Page(BaseModel, frozen=True):
    passages: list[Passage]
    receipt: PageReceipt


def search_history(history: History, query: str, limit: int = DEFAULT_HITS, budget: int = DEFAULT_PAGE_BYTES) -> Page:
    """The best matches, best first. A long one is an excerpt around the query's words."""
    _require("query's length", len(query.strip()), 1, MAX_QUERY_CHARACTERS)
    _require("limit", limit, 1, MAX_HITS)
    page = _PageWriter(history, budget)
    echoes = history.derived(_echoes)
    matches = [position for position, _ in search(history, query) if position not in echoes]
    for position in matches[:limit]:
        text = page.text(position)
        start = _excerpt_start(text, query) if len(text.encode()) > _EXCERPT_BYTES else 0
        if not page.add(position, start, _EXCERPT_BYTES):
            break
    return page.close(len(matches), over_limit=len(matches[limit:]))


def read_history(history: History, refs: Sequence[str], offset: int = 0, budget: int = DEFAULT_PAGE_BYTES) -> Page:
    """The first ref from byte `offset` on, as far as the budget goes, then each other ref that fits whole."""
    _require("number of refs", len(refs), 1, MAX_REFS)
    page = _PageWriter(history, budget)
    first, *others = dict.fromkeys(positions_of(history, refs))
    _require("offset", offset, 0, len(page.text(first).encode()))
    page.add(first, offset, budget)
    for position in others:
        page.add(position, 0, None)
    return page.close(1 + len(others))


class _PageWriter:
    def __init__(self, history: History, budget: int) -> None:
        _require("budget", budget, MIN_PAGE_BYTES, MAX_PAGE_BYTES)
        self._history = history
        self._budget = budget
        self._passages: list[Passage] = []
        self._used = self._masked = self._replaced = 0
        # Masked before it is cut, so that no credential leaves in two halves.
        self._outgoing = cache(lambda position: outgoing(history.occurrences[position].text))

    def text(self, position: int) -> str:
        return self._outgoing(position).text

    def add(self, position: int, start: int, most: int | None) -> bool:
        """Add up to `most` bytes from `start`, if the budget has room for them. The first passage is cut to fit."""
        text, masked, replaced = self._outgoing(position)
        whole = text.encode()
        start = _character_start(whole, start)
        size = len(whole) if most is None else min(most, self._budget)
        end = _character_start(whole, min(start + size, len(whole)))
        if self._used + end - start > self._budget:
            return False
        ref, kind = self._history.occurrences[position][:2]
        rest = end if end < len(whole) else None
        stretch = whole[start:end].decode()
        self._passages.append(
            Passage(ref=ref, kind=kind, text=stretch, bytes=len(whole), offset=start, next_offset=rest)
        )
        self._used += end - start
        self._masked += masked
        self._replaced += replaced
        return True

    def close(self, matched: int, over_limit: int = 0) -> Page:
        unread = matched - over_limit - len(self._passages)
        omitted: dict[Omission, int] = {"item_limit": over_limit, "budget": unread}
        receipt = PageReceipt(
            sessions=self._history.session_ids,
            occurrences=len(self._history.occurrences),
            matched=matched,
            selected=[passage.ref for passage in self._passages],
            omitted={cause: count for cause, count in omitted.items() if count},
            budget_bytes=self._budget,
            history_bytes=self._used,
            masked=self._masked,
            replaced=self._replaced,
            warnings=[warning for reading in self._history.readings for warning in reading.warnings],
        )
        return Page(passages=self._passages, receipt=receipt)


def _require(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise Refusal("invalid_request", f"The {name} is {value:,}; it must be from {least:,} to {most:,}.")


def _character_start(data: bytes, offset: int) -> int:
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def _excerpt_start(text: str, query: str) -> int:
    """A little before the first stretch that has the most of the query's terms, in bytes."""
    wanted = set(terms(query))
    best = max(re.finditer(r"(?s).{1,200}(?:\S{0,64})", text), key=lambda at: len(wanted.intersection(terms(at[0]))))
    return max(0, len(text[: best.start()].encode()) - _EXCERPT_LEAD)


def _echoes(history: History) -> set[int]:
    """Earlier searches and reads, with their results: they match every query that is asked twice."""
    paging = ("search_history", "read_history")
    calls = {item.call_id for item in history.occurrences if item.tool and item.tool.endswith(paging)} - {None}
    return {position for position, item in enumerate(history.occurrences) if item.call_id in calls}
