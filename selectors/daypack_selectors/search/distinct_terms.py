"""The terms of `terms`, in no order and several times quicker, for indexing a gigabyte of text."""

import Stemmer

from daypack_selectors.search.terms import terms

_WORD_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ") for byte in range(256))
_LONGEST_WORD = 64
_MOST_WORDS = 2**17


class TermCache(dict[bytes, bytes]):
    """Each word's terms. Not safe to share between threads."""

    def __init__(self) -> None:
        self._stem = Stemmer.Stemmer("english", 0).stemWord

    def terms_in(self, text: bytes) -> bytes:
        """Parted by spaces. Few are repeated."""
        if len(self) > _MOST_WORDS:
            self.clear()
        return b" ".join(map(self.__getitem__, set(text.translate(_WORD_BYTES).split())))

    def __missing__(self, word: bytes) -> bytes:
        if len(word) <= _LONGEST_WORD and word.islower() and word.isascii() and b"_" in word.strip(b"_"):
            # Most new words are snake_case names whose parts are known.
            return b" ".join([*map(self.__getitem__, word.split(b"_")), self._stem(word.replace(b"_", b""))])
        found = " ".join(terms(word.decode())).encode()
        if len(word) <= _LONGEST_WORD:
            self[word] = found
        return found
