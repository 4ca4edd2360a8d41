"""`LABEL:REF`: how a ref names its session where a history holds several."""

import re
from collections.abc import Sequence
from itertools import count

_SHORTEST = 4
_LABELLED = re.compile(r"([A-Za-z0-9]+):(.+)")
_NUMBERED = re.compile(r"s\d{1,2}")


def split_ref(ref: str) -> tuple[str | None, str]:
    labelled = _LABELLED.fullmatch(ref)
    return (labelled[1], labelled[2]) if labelled else (None, ref)


def is_numbered(label: str) -> bool:
    """It stands for a session without an id, and means nothing outside its own history."""
    return _NUMBERED.fullmatch(label) is not None


def stands_for(label: str, session_id: str) -> bool:
    return _alphanumerics(session_id).endswith(label)


def labels_for(session_ids: Sequence[str | None]) -> list[str]:
    """The end of each id, as short as tells it from the others; s1, s2 and so on where there is none."""
    names = [_alphanumerics(session_id or "") for session_id in session_ids]
    numbered = (f"s{number}" for number in count(1) if f"s{number}" not in names)
    return [
        _unique_ending(name, names[:position] + names[position + 1 :]) or next(numbered)
        for position, name in enumerate(names)
    ]


def _unique_ending(name: str, others: Sequence[str]) -> str:
    endings = (name[-length:] for length in range(_SHORTEST, max(_SHORTEST, len(name)) + 1))
    return next((ending for ending in endings if not any(other.endswith(ending) for other in others)), "")


def _alphanumerics(session_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", session_id)
