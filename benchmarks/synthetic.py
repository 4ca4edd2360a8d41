"""Seeded Claude Code sessions for benchmarks.

The words are made up and drawn by Zipf's law. A turn has 25 occurrences, and the shares and sizes of the kinds are
near those of real sessions: about 1 KB of text an occurrence, most of it in a few long tool results.
"""

import json
import random
import uuid
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

OCCURRENCES_PER_TURN = 25

_COMMON = "the to a in is and of it that for this with not test file error return if we on import def self from run"
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "ar", "en")]
_OPENINGS = ("Please fix", "Now add", "Why does", "Never change", "Always keep", "No, use", "Check", "Rename")
_STEPS = 9


class Writer:
    """Writes text in one made-up vocabulary."""

    def __init__(self, seed: int = 0) -> None:
        self.random = random.Random(seed)
        shared = random.Random(0)
        made_up = ("".join(shared.choices(_SYLLABLES, k=shared.randint(2, 4))) for _ in range(30_000))
        self._vocabulary = _COMMON.split() + list(dict.fromkeys(made_up))
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._vocabulary) + 1)))

    def words(self, count: int) -> list[str]:
        return self.random.choices(self._vocabulary, cum_weights=self._weights, k=count)

    def size(self, median: int, spread: float) -> int:
        return min(1 + int(median * self.random.lognormvariate(0, spread)), 120 * median)

    def prose(self, median_words: int) -> str:
        words = self.words(self.size(median_words, 0.9))
        return " ".join(" ".join(words[at : at + 14]).capitalize() + "." for at in range(0, len(words), 14))

    def path(self) -> str:
        return "src/{}/{}_{}.py".format(*self.words(3))

    def request(self) -> str:
        """What a user might type, as a turn of the session or as a task."""
        return f"{self.random.choice(_OPENINGS)} {' '.join(self.words(4))} in {self.path()}. {self.prose(8)}"

    def code(self, median_lines: int, spread: float) -> str:
        lines = range(self.size(median_lines, spread))
        return "\n".join("    {}_{} = {}.{}({})  # {} {}".format(*self.words(7)) for _ in lines)


def session(turns: int, seed: int = 0) -> bytes:
    return b"".join(lines(turns, seed))


def lines(turns: int, seed: int = 0) -> Iterator[bytes]:
    """The session's JSON Lines. With the same seed, more turns continue fewer."""
    writer = Writer(seed)

    def new_id() -> str:
        return str(uuid.UUID(int=writer.random.getrandbits(128)))

    shared = {"isSidechain": False, "cwd": "/home/dev/shop", "sessionId": new_id(), "version": "2.1.358"}
    parent = None
    for _ in range(turns):
        for role, content in _turn(writer):
            own = new_id()
            message = {"role": role, "content": content} | ({"id": f"msg_{own}"} if role == "assistant" else {})
            record = {"parentUuid": parent, **shared, "type": role, "message": message, "uuid": own}
            yield json.dumps(record).encode() + b"\n"
            parent = own


def _turn(writer: Writer) -> Iterator[tuple[str, Any]]:
    yield "user", writer.request()
    for step in range(_STEPS):
        if step % 5 == 0:
            yield "assistant", [{"type": "thinking", "thinking": writer.prose(50)}]
        if step % 3 == 0:
            yield "assistant", [{"type": "text", "text": writer.prose(15)}]
        call_id = f"toolu_{writer.random.getrandbits(64):x}"
        name, arguments, output, failed = _tool_use(writer)
        yield "assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]
        yield "user", [{"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}]
    yield "assistant", [{"type": "text", "text": writer.prose(70)}]


def _tool_use(writer: Writer) -> tuple[str, dict[str, str], str, bool]:
    path, draw = writer.path(), writer.random.random()
    if draw < 0.35:
        return "Read", {"file_path": path}, writer.code(45, 1.1), False
    if draw < 0.65:
        edit = {"file_path": path, "old_string": writer.code(4, 0.9), "new_string": writer.code(6, 0.9)}
        return "Edit", edit, f"The file {path} has been updated.", False
    failed = draw > 0.92
    verdict = f"FAILED {path} - AssertionError: {writer.prose(6)}" if failed else f"{writer.size(40, 1)} passed"
    return "Bash", {"command": f"pytest {path} -k {writer.words(1)[0]}"}, f"{writer.code(4, 1.5)}\n{verdict}", failed
