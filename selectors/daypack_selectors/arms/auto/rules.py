"""What keeps its worth however old it is: rules, corrections and notes."""

from collections import Counter

from daypack_selectors.arms.auto.context import Context
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.wording import asks


class Standing:
    def __init__(self, context: Context) -> None:
        parameters = context.parameters
        odds, unusual = {}, {}
        for piece, counts in context.user_words.word_counts.items():
            usual = counts[(len(counts) - 1) // 2] if counts else 1
            odds[piece] = max(piece.instruction, piece.retraction) * min(1, parameters.habit / usual) ** 2
            # A rule need not sound like one. It still differs from the run of requests.
            if len(counts) > 1 and piece.is_main and not asks(piece.text):
                unusual[piece] = parameters.statement / usual**2
        self.rules = {piece: None for piece, value in odds.items() if value >= parameters.sure}
        """The pieces that state a rule or take one back, and not as a habit of speech. Newest first."""
        worth = Counter(
            _at_most(parameters.all_rules, {piece: parameters.rule * value**2 for piece, value in odds.items()})
        )
        worth.update(_at_most(parameters.all_statements, unusual))
        worth.update({piece: parameters.note for piece in context.pieces.all if piece.role == "note"})
        self.worth: dict[Piece, float] = dict(worth)


def _at_most(limit: float, worth: dict[Piece, float]) -> dict[Piece, float]:
    scale = limit / max(sum(worth.values()), limit) if limit else 0
    return {piece: value * scale for piece, value in worth.items()}
