"""What must not be delivered alone: a rule without its correction, a "yes" without its question, a mended failure."""

from collections.abc import Collection
from itertools import islice

from daypack_selectors.arms.auto.context import Context
from daypack_selectors.arms.auto.corrections import Corrections
from daypack_selectors.arms.auto.outline import TROUBLE
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.wording import asks, subject_of


class Dependencies:
    """Worked out only for the pieces that come near to being chosen."""

    def __init__(self, context: Context, rules: Collection[Piece]) -> None:
        self._context, self._outline, self._pieces = context, context.outline, context.pieces
        self._rules = rules
        self._corrections = Corrections(context, rules)
        self._tasks = {position: task for task in context.tasks for position in task[:3] if position is not None}
        said = (position for position, role in self._outline.roles.items() if role == "user")
        self._recent_requests = list(islice(said, context.parameters.answered_requests + 1))
        self._groups: dict[Piece, list[Piece]] = {}

    def group(self, piece: Piece) -> list[Piece]:
        """The piece, what it requires, and what that requires in turn."""
        if piece not in self._groups:
            group = [piece]
            for member in group:
                required = dict.fromkeys(self._required(member))
                group += [
                    other for other in required if other not in group and not self._outline.is_barred(other.position)
                ]
            self._groups[piece] = group
        return self._groups[piece]

    def question_before(self, answer: int) -> list[Piece]:
        """What a short message of the user's replies to: the last question, or the option that it names by number."""
        text, parameters = self._context.history.occurrences[answer].text, self._context.parameters
        before = self._outline.latest("user", "reply", within=range(answer))
        if len(text) > parameters.short_answer or before is None or self._outline.roles[before] == "user":
            return []
        ending = self._pieces.of(before)[-2:]
        subject = subject_of(text)
        numbers = [f"\n{term}" for term in subject if term.isdigit()]
        asking = [piece for piece in ending if asks(piece.text)][-1:]
        asking += [piece for piece in ending if any(number in f"\n{piece.text}" for number in numbers)]
        return asking or (ending[-1:] if len(subject) <= parameters.terse else [])

    def _required(self, piece: Piece) -> list[Piece]:
        position, outline, main = piece.position, self._outline, self._pieces.main
        if position not in outline.roles:
            return []
        if task := self._tasks.get(position):
            # Without its last update, a finished task would look pending. An update names only the id.
            return main(task.update) + (main(task.result) if task.update is not None else [])
        if piece.role == "call":
            result = outline.result_of.get(position)
            is_check = position in outline.calls and outline.calls[position].purpose == "check"
            # Piped to another command, a check that fails is not marked so.
            has_failed = position in outline.failures or (
                is_check and any(TROUBLE.search(p.text) for p in main(result))
            )
            return main(position) + (self._after_failure(position) if has_failed else [])
        if piece.role in ("result", "report"):
            return main(outline.call_of.get(position))
        if piece.role == "user":
            call = outline.call_of.get(position)
            asked = (
                self.question_before(position) if call is None else main(call) + self._pieces.option(call, piece.text)
            )
            return self._corrections.of(piece) + (asked + self._reply_to(piece) if piece.is_main else [])
        return self._corrections.of(piece)

    def _reply_to(self, request: Piece) -> list[Piece]:
        """The opening of the reply that ended the turn of a recent request."""
        outline, said = self._outline, self._recent_requests
        if request.position not in said[1:] or request in self._rules:
            return []
        reply = outline.latest("reply", within=range(request.position, said[said.index(request.position) - 1]))
        return [] if reply is None else [self._pieces.opening(reply)]

    def _after_failure(self, call: int) -> list[Piece]:
        """Its error, and the next try that worked with its outcome."""
        outline, main = self._outline, self._pieces.main
        required = main(outline.result_of.get(call))
        if (fix := self._context.retries.fix_of(call)) is not None:
            required += main(fix) + (main(outline.result_of[fix])[-1:] if outline.calls[fix].purpose == "check" else [])
        return required
