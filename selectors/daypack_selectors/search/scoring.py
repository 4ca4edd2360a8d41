"""The two factors of BM25, for every search to share. `auto` needs them, so this module imports no numpy."""

from math import log

_SATURATION, _LENGTH_BIAS = 1.2, 0.75


def rarity(holders: float, total: float) -> float:
    """The weight of a term that `holders` of `total` texts hold.

    This is Lucene's formula. Okapi's gives zero or less for a term in half the texts, so short histories fail.
    """
    return log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def brevity(relative_length: float) -> float:
    """What one mention of a term counts for, in a text of this length divided by the mean length."""
    return (1 + _SATURATION) / (1 + _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * relative_length))
