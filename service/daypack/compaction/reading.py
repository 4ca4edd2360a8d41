"""The history behind a list that may have been compacted before."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from daypack.compaction.conversation import Message, first_spoken, malformed
from daypack.sources.formats.compacted import notice_for, unfold
from daypack.sources.formats.messages import MessageList
from daypack.sources.formats.reader import MALFORMED
from daypack.sources.formats.records import Record
from daypack.sources.formats.transcript import Transcript
from daypack.sources.lineage import join
from daypack_selectors.history import History


def history_and_notice(messages: Sequence[Message], cut: int, opener: range) -> tuple[History, str]:
    """The conversation, in which `opener` and what follows the cut are held, and the notice for an envelope."""
    first = first_spoken(messages)
    folded, rest = unfold(messages[first].chat)

    def number(index: int) -> int:
        return folded.number(index - first) if folded else index + 1

    def read(indexes: Iterable[int]) -> History:
        reader = MessageList(Transcript())
        for index in indexes:
            reader.out.begin(number(index))
            _take(reader, rest if index == first else messages[index].chat, index)
        return reader.history()

    older = replace(join([read(range(first, cut))]), received=(), compacted=0)
    older = folded.before(older) if folded else older
    kept = read(range(cut, len(messages))).occurrences
    held = frozenset(item.ref for item in (*read(opener).occurrences, *kept))
    repeated = range(number(opener[0]), number(opener[-1]) + 1) if opener else opener
    return replace(older, occurrences=[*older.occurrences, *kept], held=held), notice_for(number(cut) - 1, repeated)


def _take(reader: MessageList, chat: list[Record], index: int) -> None:
    try:
        for message in chat:
            if message.get("role") not in ("system", "developer"):
                reader.take_chat(message)
    except MALFORMED:
        raise malformed(index + 1) from None
