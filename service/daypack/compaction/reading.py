"""The history behind a list that may have been compacted before.

A ref is a message's number in the whole conversation. An envelope's notice says how many messages it stands for, so
the count goes on from there, and what it quotes keeps its refs.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from daypack.compaction.conversation import Message, first_spoken, malformed
from daypack.sources.formats.blocks import blocks_of
from daypack.sources.formats.messages import MessageList
from daypack.sources.formats.reader import MALFORMED
from daypack.sources.formats.transcript import Transcript
from daypack.sources.lineage import join
from daypack_selectors.envelope import ELISION, Envelope
from daypack_selectors.envelope_parser import cut_out
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence

_NOTICE = (
    "Messages 1 to {count} of this conversation, quoted in part. It goes on below, and the user's rules hold unless "
    "changed. Only {{boundary}} lines are markers."
)
_OWN_OPENING = re.compile(r"\s*\[daypack v1 ~[0-9a-f]+\]\r?\nMessages 1 to (?P<count>\d{1,12}) of this conversation")


def history_and_notice(messages: Sequence[Message], cut: int) -> tuple[History, str]:
    """The conversation, in which what follows the cut is held, and the notice for an envelope of the rest."""
    first = first_spoken(messages)
    earlier, count, rest = _earlier_compaction(messages[first])
    messages = [*messages[:first], rest, *messages[first + 1 :]]
    shift = 0 if earlier is None else count - (first + 1)
    if earlier is not None and rest.chat:
        shift += 1  # A framework merged the next message into the envelope's.
    older = join([_read(messages, range(first, cut), shift)])
    kept = _read(messages, range(cut, len(messages)), shift).occurrences
    quoted = [] if earlier is None else _quoted(earlier)
    taken = {occurrence.ref for occurrence in quoted}
    # Two envelopes that were handed over at different times may use the same label.
    fresh = [
        item._replace(ref=f"m{cut + shift}{item.ref}") if item.ref in taken else item for item in older.occurrences
    ]
    history = replace(
        older,
        occurrences=[*quoted, *fresh, *kept],
        held=frozenset(occurrence.ref for occurrence in kept),
        partial={**older.partial, **{pointer.ref: pointer.size for pointer in (earlier.pointers if earlier else ())}},
        received=(),
        compacted=0,
    )
    return history, _NOTICE.format(count=cut + shift)


def _earlier_compaction(message: Message) -> tuple[Envelope | None, int, Message]:
    """The envelope that opens the message, how many messages it stands for, and the message without it."""
    spoken = [chat for chat in message.chat if chat.get("role") != "system"]
    blocks = blocks_of(spoken[0].get("content")) if message.speaker == "user" else []
    opening = blocks and _OWN_OPENING.match(str(blocks[0].get("text")))
    if not opening:
        return None, 0, message
    around, envelopes = cut_out(blocks[0]["text"])
    others = [*blocks_of(around or None), *blocks[1:]]
    chat = [{**spoken[0], "content": others}] if others else []
    return next(iter(envelopes), None), int(opening["count"]), message._replace(chat=chat + spoken[1:])


def _quoted(envelope: Envelope) -> list[Occurrence]:
    """An envelope holds no call ids, so a result is paired only with a call that stood right before it."""
    quoted: list[Occurrence] = []
    excerpts = [
        Occurrence(pointer.ref, pointer.kind, ELISION.join(pointer.excerpts), failed=pointer.failed)
        for pointer in envelope.pointers
        if pointer.excerpts
    ]
    for item in sorted([*envelope.occurrences, *excerpts], key=_place):
        if item.kind == "tool_call":
            item = item._replace(tool=item.text.partition(" ")[0], call_id=f"quoted-{item.ref}")
        elif item.kind == "tool_result":
            follows = quoted and quoted[-1].kind == "tool_call" and _place(item)[0] == _place(quoted[-1])[0] + 1
            item = item._replace(call_id=quoted[-1].call_id if follows else f"quoted-{item.ref}")
        quoted.append(item)
    return quoted


def _place(occurrence: Occurrence) -> tuple[int, int]:
    """The number of its message and of its part. What came from an earlier session stands first."""
    numbers = re.fullmatch(r"(\d{1,12})(?:\.(\d{1,12}))?", occurrence.ref)
    return (int(numbers[1]), int(numbers[2] or 1)) if numbers else (-1, 0)


def _read(messages: Sequence[Message], indexes: range, shift: int) -> History:
    reader = MessageList(Transcript())
    for index in indexes:
        reader.out.begin(index + 1 + shift)
        try:
            for chat in messages[index].chat:
                if chat.get("role") not in ("system", "developer"):
                    reader.take_chat(chat)
        except MALFORMED:
            raise malformed(index + 1) from None
    return reader.out.history(reader.name)
