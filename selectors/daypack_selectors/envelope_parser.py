"""Finds envelopes in a transcript's text, and parses them."""

import re
from collections.abc import Iterator

from daypack_selectors.envelope import CHECKSUM_DIGITS, SESSION_ID, Envelope, Pointer, checksum, read_entry
from daypack_selectors.occurrence import Occurrence

_OPENING = re.compile(
    rf"\[daypack v1 (?P<boundary>~[0-9a-f]{{3,16}})(?: session(?P<ids>(?: {SESSION_ID})+))?\](?P<eol>\r?\n)"
)


def parse(text: str) -> Envelope:
    """The first envelope in `text`."""
    for envelope, _, _ in _find(text):
        return envelope
    raise ValueError("The text holds no envelope.")


def holds_envelope(text: str) -> bool:
    # Looking for one character is many times faster than for several.
    return "~" in text and "[daypack v1 ~" in text and _OPENING.search(text) is not None


def cut_out(text: str) -> tuple[str, list[Envelope]]:
    """The text around the envelopes that `text` holds, and those envelopes."""
    if not holds_envelope(text):
        return text, []
    around, envelopes, position = [], [], 0
    for envelope, start, end in _find(text):
        around.append(text[position:start])
        envelopes.append(envelope)
        position = end
    if not envelopes:
        return text, []
    pieces = (piece.strip() for piece in [*around, text[position:]])
    return "\n\n".join(filter(None, pieces)), envelopes


def _find(text: str) -> Iterator[tuple[Envelope, int, int]]:
    position = 0
    while opening := _OPENING.search(text, position):
        boundary, eol = opening["boundary"], opening["eol"]
        position = opening.end()
        notice_end = text.find("\n", position)
        if not text.startswith(f"\n{boundary} ", notice_end):
            continue
        # An agent may trim the last newline and glue the task on, so the checksum's length ends it.
        closing = re.compile(rf"\n{boundary} end ([0-9a-f]{{{CHECKSUM_DIGITS}}})").search(text, notice_end)
        position = closing.end() if closing else len(text)
        body = text[opening.start() : closing.start() + 1 if closing else position].replace(eol, "\n")
        blocks = body.removesuffix("\n").split(f"\n{boundary} ")[1:]
        # Without a closing line the envelope was cut off, and its last occurrence may not be whole.
        entries = [read_entry(block) for block in (blocks if closing else blocks[:-1])]
        envelope = Envelope(
            session_ids=tuple((opening["ids"] or "").split()),
            occurrences=tuple(entry for entry in entries if isinstance(entry, Occurrence)),
            pointers=tuple(entry for entry in entries if isinstance(entry, Pointer)),
            intact=closing is not None and closing[1] == checksum(body),
        )
        yield envelope, opening.start(), position
