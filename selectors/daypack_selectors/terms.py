"""Search terms: stemmed words, the parts of identifiers, and character pairs where words have no spaces."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

# Thai and Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles join the word before them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(r"[\w\u0900-\u0963\u0966-\u0dff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")
_RUN = re.compile(f"([{_UNSPACED}]+)")
_HUMP = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_HAN = re.compile("[\u3400-\u9fff]")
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
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return list(chain.from_iterable(map(_word_terms, _WORD.findall(text))))


@lru_cache(maxsize=2**17)
def _word_terms(word: str) -> tuple[str, ...]:
    found: list[str] = []
    for number, piece in enumerate(_RUN.split(word)):
        if number % 2:
            found += [piece[start : start + 2] for start in range(max(1, len(piece) - 1))]
            found += _HAN.findall(piece) if len(piece) > 1 else []
        elif len(piece) <= _LONGEST_WORD:
            parts = [part.casefold() for part in _HUMP.split(piece) if part]
            found += [_stem(part) for part in parts if part not in _STOP_WORDS]
            if len(parts) > 1:
                found.append(_stem("".join(parts)))
    return tuple(found)


def _stem(word: str) -> str:
    # A stemmer is not safe to share between threads, and costs next to nothing to make.
    if word.isascii():
        return str(Stemmer.Stemmer("english", 0).stemWord(word))
    if "а" <= word[0] <= "я":
        return str(Stemmer.Stemmer("russian", 0).stemWord(word))
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return _stem(bare) if bare.isascii() else word
