"""A Codex thread that was rewound or forked goes on in a new file, which links to the earlier one."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from daypack_selectors.refusal import Refusal

_THREAD_ID = re.compile(r"[A-Za-z0-9-]{1,64}")

Opener = Callable[[Path], Generator[Any, None, None]]


class _Link(NamedTuple):
    path: Path
    end: int
    """The first ordinal in that file that is not part of this thread."""


def with_earlier_files(path: Path, records_in: Opener) -> Iterator[Any]:
    """The records of `path`, after those that it links to. The reader reports what is out of reach."""
    records = records_in(path)
    for first in records:
        for link in reversed(_links(path, first, records_in)):
            with closing(records_in(link.path)) as earlier:
                yield from takewhile(lambda record, end=link.end: _ordinal(record) < end, earlier)  # type: ignore[misc]
        yield from chain([first], records)


def _links(path: Path, header: Any, records_in: Opener) -> list[_Link]:
    """Newest first."""
    links: list[_Link] = []
    seen = {path.resolve()}
    with suppress(OSError, Refusal):
        while (link := _link(path.resolve(), header)) and link.path not in seen:
            with closing(records_in(link.path)) as records:
                header = next(records, None)
            seen.add(link.path)
            links.append(link)
    return links


def _link(path: Path, header: Any) -> _Link | None:
    match header:
        case {"payload": {"history_base": {"thread_id": str(thread), "end_ordinal_exclusive": int(end)}}}:
            if _THREAD_ID.fullmatch(thread) and (found := _find(path, thread)):
                return _Link(found, end)
    return None


def _find(path: Path, thread: str) -> Path | None:
    """Beside `path`, or anywhere among the sessions of the Codex home that `path` is in."""
    names = (f"rollout-*{thread}.jsonl", f"rollout-*{thread}.jsonl.zst")
    searches = [path.parent.glob(name) for name in names]
    if root := next((folder for folder in path.parents if folder.name in ("sessions", "archived_sessions")), None):
        searches += [(root.parent / top).rglob(name) for top in ("sessions", "archived_sessions") for name in names]
    return next((found for found in chain(*searches) if found.is_file()), None)


def _ordinal(record: Any) -> int:
    ordinal = record.get("ordinal") if isinstance(record, dict) else None
    return ordinal if isinstance(ordinal, int) else -1
