"""A search's filters, from the words of a person or a model."""

from collections.abc import Sequence
from typing import get_args

from daypack.memory.index.records import Filters
from daypack.sources.agent import agent_named
from daypack_selectors.occurrence import Kind
from daypack_selectors.refusal import Refusal
from daypack_selectors.search.dates import period

KINDS = tuple(kind for kind in get_args(Kind) if kind != "reasoning")


def filters_of(kinds: Sequence[str], agents: Sequence[str], since: str | None, until: str | None) -> Filters:
    """Several kinds or agents may be given in one word, with commas."""
    kinds = _split(kinds)
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise Refusal("invalid_request", f"The kind {unknown[0][:40]!r} is not one of: {', '.join(KINDS)}.")
    return Filters(kinds, [agent_named(name).name for name in _split(agents)], *period(since, until))


def _split(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for word in words for name in word.lower().replace(",", " ").split()))
