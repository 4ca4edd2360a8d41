"""A match as the command line and the MCP tools show it."""

from datetime import UTC, datetime
from typing import Any

from daypack.memory.index.records import Entry
from daypack_selectors.masking import outgoing
from daypack_selectors.search.excerpts import excerpt_span


def passage_of(hit: Entry, query: str) -> dict[str, Any]:
    """The fields of a `Passage`, and where and when it was said."""
    whole = hit.text.encode()
    start, end = excerpt_span(hit.text, query)
    return {
        "ref": hit.labelled,
        "kind": hit.kind,
        "text": whole[start:end].decode(),
        "bytes": len(whole),
        "offset": start,
        "next_offset": end if end < len(whole) else None,
        "session": outgoing(hit.session).text,
        "agent": hit.agent or None,
        "time": iso_time(hit.time),
    }


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
