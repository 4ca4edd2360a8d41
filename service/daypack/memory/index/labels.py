"""The labels of a project's sessions. They are longer than an envelope's, so that new sessions leave them valid."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

_LENGTH = 8
_ENDING = 4
_PUNCTUATION = re.compile(r"[^A-Za-z0-9]")


class SessionLabels:
    def __init__(self, session_ids: Iterable[str]) -> None:
        self._session_ids = session_ids

    def of(self, session_id: str) -> str:
        name = _alphanumerics(session_id)
        if len(self._by_ending.get(name[-_ENDING:], ())) <= 1:  # Nearly always, and a hook labels every session.
            return name[-_LENGTH:]
        endings = (name[-length:] for length in range(_LENGTH, len(name)))
        return next((ending for ending in endings if len(self.sessions_of(ending)) <= 1), name)

    def sessions_of(self, label: str) -> list[str]:
        label = _alphanumerics(label)
        return [name for name in self._by_ending.get(label[-_ENDING:], ()) if _alphanumerics(name).endswith(label)]

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        by_ending = defaultdict(list)
        for session_id in self._session_ids:
            by_ending[_alphanumerics(session_id)[-_ENDING:]].append(session_id)
        return by_ending


@lru_cache(maxsize=2**14)
def _alphanumerics(session_id: str) -> str:
    return _PUNCTUATION.sub("", session_id)
