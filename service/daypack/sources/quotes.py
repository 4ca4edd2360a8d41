"""What an envelope holds of its sessions, as occurrences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from daypack.sources.labels import split_ref, stands_for
from daypack_selectors.envelope import ELISION, Envelope
from daypack_selectors.history import History
from daypack_selectors.masking import outgoing
from daypack_selectors.occurrence import Occurrence

PIN = "pin-"

_LONGEST_REF = 100


class EnvelopeQuote(NamedTuple):
    occurrence: Occurrence
    whole_size: int | None = None
    """Set where the text is only excerpts. 0: the envelope does not give the size."""


def quotes_in(envelope: Envelope, *, pins: bool = False) -> Iterator[EnvelopeQuote]:
    """In the envelope's order. Pins are left out unless asked for: the user may have removed them since."""
    excerpts = [
        EnvelopeQuote(
            Occurrence(pointer.ref, pointer.kind, ELISION.join(pointer.excerpts), failed=pointer.failed), pointer.size
        )
        for pointer in reversed(envelope.pointers)
        if pointer.excerpts and not pointer.ref.startswith(PIN)
    ]
    # Parsing parts the pointers from the occurrences. Each list is in order, so their refs can merge them again.
    later = {split_ref(item.ref)[0]: place for place, item in enumerate(envelope.occurrences)}
    for place, occurrence in enumerate(envelope.occurrences):
        is_pin = occurrence.ref.startswith(PIN)
        while excerpts and not is_pin and _precedes(excerpts[-1].occurrence.ref, occurrence.ref, place, later):
            yield _named(excerpts.pop())
        if pins or not is_pin:
            yield _named(EnvelopeQuote(occurrence))
    yield from map(_named, reversed(excerpts))


def really_quotes(envelope: Envelope, session: History) -> bool:
    """Most of what it quotes under the session's refs is there, which one who knew only the id could not write."""
    texts = {occurrence.ref: occurrence.text for occurrence in session.occurrences}
    true = 0
    for occurrence in envelope.occurrences:
        label, ref = split_ref(occurrence.ref)
        if label is None or any(stands_for(label, name) for name in session.session_ids):
            size = len(occurrence.text)
            true += size if ref in texts and outgoing(texts[ref]).text == outgoing(occurrence.text).text else -size
    return true > 0


def natural_order(ref: str) -> list[tuple[int, str]]:
    return [(len(piece), piece) for piece in re.findall(r"\d+|\D+", ref)]


def _precedes(excerpt: str, whole: str, place: int, last_places: dict[str | None, int]) -> bool:
    (label, ref), (other_label, other_ref) = split_ref(excerpt), split_ref(whole)
    if label == other_label:
        return natural_order(ref) < natural_order(other_ref)
    # A session's own, bare refs come after all that it inherited.
    return label is not None and last_places.get(label, -1) < place


def _named(quote: EnvelopeQuote) -> EnvelopeQuote:
    """An edited ref may hold anything, and is written into a marker again. A call's text starts with its tool."""
    ref, kind, text = quote.occurrence[:3]
    tool = next(iter(text.split(maxsplit=1)), None) if kind == "tool_call" else None
    ref = re.sub(r"[^!-~]", "?", outgoing(ref).text[:_LONGEST_REF])
    return quote._replace(occurrence=quote.occurrence._replace(ref=ref, tool=tool))
