"""What keeps its worth however old it is: the user's rules and corrections."""

from collections import defaultdict

from daypack_selectors.arms.auto.context import Context


class Standing:
    def __init__(self, context: Context) -> None:
        parameters = context.parameters
        odds = {}
        # A brief that is full of constraints counts as one rule, since most of them end with its task.
        in_message: dict[int, float] = defaultdict(float)
        for piece, counts in context.user_words.word_counts.items():
            usual = counts[(len(counts) - 1) // 2] if counts else 1
            odds[piece] = max(piece.instruction, piece.retraction) * min(1, parameters.habit / usual) ** 2
            in_message[piece.position] += odds[piece]
        self.rules = {piece: None for piece, value in odds.items() if value >= parameters.sure}
        """The pieces that state a rule or take one back, and not as a habit of speech. Newest first."""
        self.worth = {p: parameters.rule * value**2 / max(in_message[p.position], 1) for p, value in odds.items()}
        short = (piece for piece in self.rules if len(piece.text) <= parameters.short_answer)
        self.short_rules = sorted(short, key=lambda piece: -self.worth[piece])
        """These have room of their own. Surest first."""
