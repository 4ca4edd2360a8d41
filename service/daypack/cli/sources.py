"""SOURCE arguments."""

from collections.abc import Sequence

from daypack.sources import load
from daypack_selectors.history import History


def load_sources(names: Sequence[str]) -> History:
    return load(names[0])
