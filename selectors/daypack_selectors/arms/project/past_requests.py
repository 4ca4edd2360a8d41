"""The user's messages in a project envelope. A finished request or an old approval must not read as work to do."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import log

from daypack_selectors.arms.project.approvals import only_approves
from daypack_selectors.arms.project.statements import Statement, session_of
from daypack_selectors.history import History
from daypack_selectors.ranking import Candidate
from daypack_selectors.room import Citation, Room
from daypack_selectors.search.terms import terms
from daypack_selectors.sentences.candidates import passage_spans

LAST, SESSIONS, MATCHES = 3, 3, 3
"""In play: the last few messages, the last one of each of the latest sessions, and the best matches for the task."""
_READ = 1000
"""Characters of a message that are compared with the task."""
_OUTCOME_CHARACTERS = 160
_TERSE = 30
"""Characters. With three terms or fewer, such a message only approves or urges on."""
_WRAPPER = re.compile(r"(?:\s*<([\w-]+)>.*?</\1>)+", re.DOTALL)
"""Tagged blocks that a program puts before what was typed."""


class PastRequests:
    """An answered message is quoted as once said, with its date, and comes with the start of its answer."""

    def __init__(
        self, history: History, room: Room, quoted: Mapping[int, tuple[str, ...]], unwanted: Sequence[Statement]
    ) -> None:
        """`quoted` are the excerpts that the envelope has already. `unwanted` was withdrawn, dismissed or pinned."""
        self._history, self._room, self._quoted = history, room, dict(quoted)
        typed = (p for p in history.positions("user") if not history.occurrences[p].tool)
        self._asked = [p for p in typed if history.occurrences[p].ref not in history.pinned]
        self._replies = history.positions("assistant")
        self._cited: set[int] = set()
        self._unwanted: dict[str, list[str]] = {}
        for statement in unwanted:
            self._unwanted.setdefault(statement.ref, []).append(statement.text)

    def bygone(self, task: str) -> list[int]:
        """The messages that matter only for the rules that they state, newest first."""
        last_of_session = {session_of(self._history, position): position for position in self._asked}
        in_play = {*self._asked[-LAST:], *list(last_of_session.values())[-SESSIONS:], *self._matches(task)}
        return [position for position in reversed(self._asked) if position not in in_play]

    def spare(self, bygone: Sequence[int]) -> list[Candidate]:
        """What the user typed in these messages, without pastes, until it would fill the room."""
        spare, left = [], self._room.bytes
        for position in bygone:
            if left <= 0:
                break
            if typed := _typed_parts(self._room.outgoing(position).text):
                spare.append(Candidate(position, "fills spare room", citation=Citation(typed)))
                left -= sum(map(len, typed))
        return self.marked(spare)

    def marked(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        occurrences = self._history.occurrences
        marked: list[Candidate] = []
        for candidate in candidates:
            occurrence = occurrences[candidate.position]
            if occurrence.kind != "user":
                marked.append(candidate)
                if candidate.citation and candidate.citation.excerpts:
                    self._cited.add(candidate.position)
            elif occurrence.ref not in self._history.pinned and not occurrence.tool:
                marked += self._as_past(candidate)
        # A message that is only required, and not listed, would come whole, as a request.
        kept = {candidate.position for candidate in marked}
        return [
            candidate._replace(
                requires=tuple(p for p in candidate.requires if p in kept or occurrences[p].kind != "user")
            )
            for candidate in marked
        ]

    def _matches(self, task: str) -> list[int]:
        wanted = set(terms(task[:_READ]))
        if not wanted:
            return []
        shared = {p: wanted.intersection(terms(self._history.occurrences[p].text[:_READ])) for p in self._asked}
        counts = Counter(term for own in shared.values() for term in own)
        scores = {
            p: sum(log(1 + len(shared) / counts[term]) for term in sorted(own)) for p, own in shared.items() if own
        }
        return sorted(scores, key=lambda position: (scores[position], position))[-MATCHES:]

    def _as_past(self, candidate: Candidate) -> Iterator[Candidate]:
        position, reply = candidate.position, self._reply_to(candidate.position)
        is_last = position == self._asked[-1]
        if is_last and (reply is None or self._history.occurrences[-1].kind in ("tool_call", "tool_result")):
            yield candidate  # The session stopped before it was done.
            return
        text = self._room.outgoing(position).text
        excerpts = self._wanted(position, candidate.citation.excerpts if candidate.citation else (text,))
        urges_on = (len(text) <= _TERSE and len(terms(text)) <= 3) or only_approves(text)
        is_quoted = excerpts and not urges_on and (not self._room.whole or excerpts == [text])
        # The answer comes first, so that where room runs out the work is not left looking open.
        if reply is not None and reply not in self._cited and (is_quoted or is_last) and not self._room.whole:
            self._cited.add(reply)
            yield Candidate(reply, "how a request ended", citation=Citation((self._opening(reply),), said=True))
        if not is_quoted:
            return
        kept = [old for old in self._quoted.get(position, ()) if not any(old in new for new in excerpts)]
        self._quoted[position] = merged = tuple(sorted(dict.fromkeys([*kept, *excerpts]), key=text.find))
        yield candidate._replace(citation=None if self._room.whole else Citation(merged, said=True))

    def _wanted(self, position: int, excerpts: Iterable[str]) -> list[str]:
        wrapper = _WRAPPER.match(self._room.outgoing(position).text)
        wrapped = wrapper[0] if wrapper else ""
        pieces = [piece.removeprefix(wrapped).strip() for piece in excerpts if piece not in wrapped]
        for text in self._unwanted.get(self._history.occurrences[position].ref, ()):
            pieces = [
                part.strip()
                for piece in pieces
                if piece.strip() not in text or piece == text
                for part in piece.split(text)
            ]
        return [piece for piece in pieces if piece]

    def _reply_to(self, position: int) -> int | None:
        """The agent's last words before the user spoke again."""
        after = bisect_right(self._asked, position)
        end = self._asked[after] if after < len(self._asked) else len(self._history.occurrences)
        at = bisect_right(self._replies, end) - 1
        reply = self._replies[at] if at >= 0 else -1
        same_session = reply > position and session_of(self._history, reply) == session_of(self._history, position)
        return reply if same_session else None

    def _opening(self, reply: int) -> str:
        text = self._room.outgoing(reply).text.strip()
        if len(text) <= _OUTCOME_CHARACTERS:
            return text
        ends = (text.rfind(mark, _OUTCOME_CHARACTERS // 4, _OUTCOME_CHARACTERS) for mark in ("\n", ". ", "。", " "))
        return text[: next((end + 1 for end in ends if end > 0), _OUTCOME_CHARACTERS)].strip()


def _typed_parts(message: str) -> tuple[str, ...]:
    """Passages with no word between them are one part."""
    spans: list[tuple[int, int]] = []
    for start, end in passage_spans(message):
        after = spans[-1][1] if spans else 0
        joined = spans and not any(map(str.isalpha, message[after:start]))
        spans.append((spans.pop()[0] if joined else start, end))
    return tuple(message[start:end] for start, end in spans)
