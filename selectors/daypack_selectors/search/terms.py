"""Search terms: stemmed words, the parts of identifiers, and character pairs where words have no spaces."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain, pairwise

import Stemmer

_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc-\u30ff"
# Thai and Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles join the word before them.
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff{_KANA}\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u0dff]+")
# Compiled on first use: their wide ranges would cost every start several milliseconds.
_RUN, _HAN = f"([{_UNSPACED}]+)", "[\u3400-\u9fff]"
_HUMP = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been being but by can could d did do does
        for from had has have he her here him his how i if in into is it its just let ll m me my of on or our
        re s she so some t than that the their them then there these they this those to us ve was we were
        what when where which who why will with would you your""",
    )
)
_LONGEST_WORD = 64


def terms(text: str) -> list[str]:
    """In order, with repeats."""
    if text.isascii():
        return _words(text)
    pieces = re.split(_RUN, unicodedata.normalize("NFKC", text))
    return list(chain.from_iterable(_pairs(piece) if n % 2 else _words(piece) for n, piece in enumerate(pieces)))


def _pairs(run: str) -> list[str]:
    return [run] if len(run) == 1 else [*map("".join, pairwise(run)), *re.findall(_HAN, run)]


def _words(text: str) -> list[str]:
    return list(chain.from_iterable([_word_terms(word) for word in _WORD.findall(text) if len(word) <= _LONGEST_WORD]))


# Only short words come here, which bounds the cache's memory in a long-running service.
@lru_cache(maxsize=2**17)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part.casefold() for part in _HUMP.split(word) if part]
    stems = [_stem(part) for part in parts if part not in _STOP_WORDS]
    return (*stems, _stem("".join(parts))) if len(parts) > 1 else tuple(stems)


def _stem(word: str) -> str:
    # A stemmer is not safe to share between threads, and costs next to nothing to make.
    if word.isascii():
        return str(Stemmer.Stemmer("english", 0).stemWord(word))
    if "а" <= word[0] <= "я":
        return str(Stemmer.Stemmer("russian", 0).stemWord(word))
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return _stem(bare) if bare.isascii() else word
