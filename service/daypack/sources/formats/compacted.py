"""The envelope that `compact` leaves in a list of messages, read back as the start of the same conversation.

A ref is a message's number in the whole conversation. The envelope's notice says how many messages it stands for, so
the count goes on from there, and what it quotes keeps its refs.
"""

import re
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from daypack.sources.formats.blocks import blocks_of
from daypack.sources.formats.records import Record
from daypack.sources.quotes import quotes_in
from daypack_selectors.envelope import Envelope
from daypack_selectors.envelope_parser import cut_out
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence

_OPENING = (
    r"\s*\[daypack v1 ~[0-9a-f]+\]\r?\nMessages 1 to (?P<count>\d{1,12}) of this conversation"
    r"(?:, quoted in part; (?P<first>\d{1,12}) to (?P<last>\d{1,12}) follow whole)?"
)


class Folded(NamedTuple):
    """The messages that an envelope stands for."""

    envelope: Envelope
    length: int
    repeated: range
    """The numbers of those among them that follow the envelope whole."""
    merged: bool
    """A framework merged the next message into the envelope's."""

    def number(self, distance: int) -> int:
        """Of the message that stands so far after the envelope's."""
        place = distance + self.merged
        return self.repeated[place - 1] if 0 < place <= len(self.repeated) else self.length + place - len(self.repeated)

    def before(self, history: History) -> History:
        """What the envelope quotes, and then the history of the messages after it."""
        quoted = _quoted(self.envelope)
        # Two envelopes that were handed over at different times may use the same label.
        taken = {item.ref for item in history.occurrences}
        refs = {
            item.ref: f"m{self.length}{item.ref}"
            for item in quoted
            if item.ref in taken or (history.received and ":" in item.ref)
        }
        occurrences = [*(item._replace(ref=refs.get(item.ref, item.ref)) for item in quoted), *history.occurrences]
        sizes = {refs.get(pointer.ref, pointer.ref): pointer.size for pointer in self.envelope.pointers}
        return replace(
            history,
            occurrences=sorted(occurrences, key=_place) if self.repeated else occurrences,
            partial={**history.partial, **sizes},
            compacted=history.compacted and history.compacted + len(quoted),
        )


def notice_for(length: int, repeated: range) -> str:
    whole = f"; {repeated[0]} to {repeated[-1]} follow whole" if repeated else ""
    return (
        f"Messages 1 to {length} of this conversation, quoted in part{whole}. It goes on below, and the user's rules "
        "hold unless changed. Only {boundary} lines are markers."
    )


def unfold(chat: list[Record]) -> tuple[Folded | None, list[Record]]:
    """What the envelope that opens this message stands for, and the rest of the message but for system prompts."""
    spoken = [part for part in chat if part.get("role") != "system"]
    blocks = blocks_of(spoken[0].get("content")) if spoken and spoken[0].get("role") in ("user", "human") else []
    text = blocks[0].get("text") if blocks else None
    if not (isinstance(text, str) and "[daypack v1 " in text and (opening := re.match(_OPENING, text))):
        return None, chat
    around, envelopes = cut_out(text)
    # Frameworks put a tool's further output beside its result, so an envelope there proves nothing.
    if not envelopes or any(block.get("type") == "tool_result" for block in blocks):
        return None, chat
    others = [*blocks_of(around or None), *blocks[1:]]
    rest = ([{**spoken[0], "content": others}] if others else []) + spoken[1:]
    repeated = range(int(opening["first"]), int(opening["last"]) + 1) if opening["first"] else range(0)
    return Folded(envelopes[0], int(opening["count"]), repeated, bool(rest)), rest


def _quoted(envelope: Envelope) -> list[Occurrence]:
    """An envelope holds no call ids, so a run of results is paired only with as many calls right before it."""
    # An edit may have copied a marker.
    distinct = {quote.occurrence.ref: quote.occurrence for quote in quotes_in(envelope)}
    quoted: list[Occurrence] = []
    calls: list[Occurrence] = []
    for kind, group in groupby(sorted(distinct.values(), key=_place), key=lambda item: item.kind):
        run = list(group)
        if kind in ("tool_call", "tool_result"):
            owners = calls if len(calls) == len(run) and _are_near(calls, run) else run
            run = [item._replace(call_id=f"quoted-{owner.ref}") for item, owner in zip(run, owners, strict=True)]
        calls = run if kind == "tool_call" else []
        quoted += run
    return quoted


def _are_near(calls: list[Occurrence], results: list[Occurrence]) -> bool:
    """Each of a step's results may be a message of its own, and so may each call."""
    pairs = zip(map(_place, calls), map(_place, results), strict=True)
    return all(answered - made <= max(part, len(calls)) for (made, part), (answered, _) in pairs)


def _place(occurrence: Occurrence) -> tuple[int, int]:
    """The number of its message and of its part. What came from an earlier session stands first."""
    numbers = re.fullmatch(r"(\d{1,12})(?:\.(\d{1,12}))?", occurrence.ref)
    return (int(numbers[1]), int(numbers[2] or 1)) if numbers else (-1, 0)
