"""Which pieces `auto` weighs. Their number is bounded, however long the history."""

from collections import Counter
from collections.abc import Iterator

from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.pieces import Piece, Pieces
from daypack_selectors.arms.auto.wording import NAME, announcement_at, judged_sentences
from daypack_selectors.history import History


class WeighedPieces(Pieces):
    def __init__(self, history: History, outline: Outline, parameters: Parameters) -> None:
        super().__init__(history, outline, parameters)
        self.by_position: dict[int, list[Piece]] = {}
        self.filler: set[int] = set()
        """What is not worth even spare room, such as narration that only says what comes next."""
        left = {"user": parameters.user_text, "talk": parameters.talk_text, "tool": parameters.tool_text}
        for share, position in self._worth_weighing():
            if left[share] > 0 and position not in outline.excluded and position not in self.by_position:
                cut = self.by_position[position] = self.of(position)
                left[share] -= sum([len(piece.text) + parameters.piece_overhead for piece in cut])
        self.all = [
            piece for position in sorted(self.by_position, reverse=True) for piece in self.by_position[position]
        ]
        """Newest occurrence first."""

    def _worth_weighing(self) -> Iterator[tuple[str, int]]:
        """Each with the limit that it counts against, those that matter most first."""
        outline, parameters = self._outline, self._parameters
        yield from (("user", position) for position in self._messages())
        seen: Counter[object] = Counter()
        for position, role in outline.roles.items():
            is_fresh = outline.steps[position] < parameters.fresh_steps
            if role == "call":
                call, result = outline.calls[position], outline.result_of.get(position)
                key = call, position in outline.failures, call.target or position
                seen[key] += 1
                if is_fresh or (seen[key] == 1 and call.purpose not in ("look", "poll", "to-do list", "task update")):
                    yield "tool", position
                    if (
                        result is not None
                        and outline.roles[result] == "result"
                        and (is_fresh or call.purpose != "edit")
                    ):
                        yield "tool", result
            elif role == "result":
                if position not in outline.call_of:
                    yield "tool", position
            elif role != "user" and not (role == "narration" and self._is_filler(position)):
                seen[role] += 1
                most = 1 if role == "summary" else parameters.documents
                if role in ("reply", "narration", "note") or seen[role] <= most:
                    yield "user" if role in ("note", "summary") else "talk", position

    def _is_filler(self, position: int) -> bool:
        text, calls = self._history.occurrences[position].text.strip(), self._outline.calls
        call, parameters = calls.get(position + 1), self._parameters
        is_routine = call is not None and self._outline.runs[call] >= parameters.polls
        waits = (is_routine or (call is not None and call.purpose == "poll")) and not NAME.search(text)
        if len(text) <= parameters.filler and (waits or self._only_announces(text)):
            self.filler.add(position)
        return position in self.filler

    def _only_announces(self, text: str) -> bool:
        """Nothing but a "Great!" stands before what it says will come next."""
        start = announcement_at(text)
        return start is not None and len(text[:start].split()) <= self._parameters.terse and text[:start].isascii()

    def _messages(self) -> list[int]:
        """The user's. If they are too many to weigh: the newest, the first, and those likeliest to be rules."""
        occurrences, parameters = self._history.occurrences, self._parameters
        said = [position for position, role in self._outline.roles.items() if role == "user"]
        if sum([len(occurrences[p].text) + parameters.piece_overhead for p in said]) < parameters.user_text:
            return said
        odds = self._history.memo(_rule_odds)
        likely = [position for position in said if odds[occurrences[position].text] >= parameters.sure]
        likely.sort(key=lambda position: len(occurrences[position].text))
        return [*said[: parameters.fresh_steps], *said[-1:], *likely, *said]


def _rule_odds(message: str) -> float:
    return max([max(sentence.instruction, sentence.retraction) for sentence in judged_sentences(message)], default=0.0)
