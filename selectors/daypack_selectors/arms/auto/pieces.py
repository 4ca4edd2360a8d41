"""What `auto` chooses among: short occurrences whole, and passages of the others."""

from collections.abc import Sequence

from daypack_selectors.arms.auto.calls import Action
from daypack_selectors.arms.auto.changes import change_spans
from daypack_selectors.arms.auto.outline import Outline, Role
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.passages import (
    Span,
    outcome_spans,
    passage_at,
    passages,
    target_spans,
)
from daypack_selectors.arms.auto.wording import Judged, announcement_at, judged_sentences
from daypack_selectors.history import History
from daypack_selectors.search.terms import term_set

_TOOL_ROLES = ("call", "result")


class Piece:
    """Compared by identity."""

    __slots__ = ("instruction", "is_main", "position", "retraction", "role", "size", "spans", "stated", "terms", "text")

    def __init__(self, history: History, position: int, role: Role, spans: Sequence[Span], is_main: bool = True):
        whole = history.occurrences[position].text
        self.position, self.role, self.spans = position, role, spans
        self.text = "\n".join([whole[start:end] for start, end in spans])
        self.size = len(self.text) if self.text.isascii() else len(self.text.encode(errors="replace"))
        self.terms = history.memo(term_set)[self.text]
        self.is_main = is_main
        """It is a call's target, a result's outcome, a document's opening, or what the user typed and did not paste."""
        self.instruction = self.retraction = 0.0
        """For the user's words, the likeliest of its sentences to state a rule, and to take something back."""
        self.stated = self.terms
        """The terms of that sentence."""


class Pieces:
    """Cuts the occurrences in the outline, each when it is first asked for."""

    def __init__(self, history: History, outline: Outline, parameters: Parameters) -> None:
        self._history, self._outline, self._parameters = history, outline, parameters
        self._known = history.memo(_known_cuts)[parameters]
        self._cuts: dict[int, list[Piece]] = {}
        self._options: dict[tuple[int, Span], Piece] = {}
        self._openings: dict[int, Piece] = {}

    def of(self, position: int) -> list[Piece]:
        return self._cuts.get(position) or self._cuts.setdefault(position, self._cut(position))

    def main(self, position: int | None) -> list[Piece]:
        return [] if position is None else [piece for piece in self.of(position) if piece.is_main]

    def opening(self, position: int) -> Piece:
        """Enough of its start to say what it is: from its heading, if one comes early."""
        if position not in self._openings:
            text, start = self._history.occurrences[position].text, self.main(position)[0].spans[0][0]
            heading = text.find("#", start, start + self._parameters.passage)
            start = heading if heading > 0 and text[heading - 1].isspace() else start
            span = passage_at(text, start, len(text), self._parameters.opening)
            self._openings[position] = Piece(self._history, position, self._outline.roles[position], [span])
        return self._openings[position]

    def option(self, question: int, answer: str) -> list[Piece]:
        """Where a tool's question explains the option that was chosen. Nothing, if several have that label."""
        text = self._history.occurrences[question].text
        start = text.find(label := f": {answer}\n")
        if text.count(label) != 1:
            return []
        line_end = text.find("\n", start + len(answer) + 3)
        span = passage_at(text, start + 2, len(text) if line_end < 0 else line_end, self._parameters.tool_passage)
        return [self._options.setdefault((question, span), Piece(self._history, question, "call", [span], False))]

    def _cut(self, position: int) -> list[Piece]:
        """A grown history has most pieces already. The key holds all that `_cut_anew` reads."""
        outline = self._outline
        key: tuple[object, ...] = position, outline.roles[position], self._history.occurrences[position].text
        if outline.roles[position] in _TOOL_ROLES:
            call = outline.action(position)
            is_fresh = outline.steps[position] < self._parameters.fresh_steps
            key += call, position in outline.failures, is_fresh, outline.stopped.directory
        return self._known.get(key) or self._known.setdefault(key, self._cut_anew(position))

    def _cut_anew(self, position: int) -> list[Piece]:
        history, outline, parameters = self._history, self._outline, self._parameters
        occurrence, role = history.occurrences[position], outline.roles[position]
        text = occurrence.text
        if role == "user":
            return self._cut_message(position)
        if role not in _TOOL_ROLES:
            is_short = len(text) <= parameters.whole_text or text.isspace()
            # What the agent was about to do would look pending, since the call is seldom shown.
            end = (announcement_at(text) if role == "narration" else None) or len(text)
            cuts = [(0, end)] if is_short else passages(text, parameters.passage, parameters.passages, 0, end)
            return [Piece(history, position, role, [span], not number) for number, span in enumerate(cuts)]
        call = outline.action(position)
        return self._cut_call(position, call) if role == "call" and call else self._cut_result(position, call)

    def _cut_call(self, position: int, call: Action) -> list[Piece]:
        """Its target, and passages of what follows that."""
        history, parameters, occurrence = self._history, self._parameters, self._history.occurrences[position]
        size, is_fresh = parameters.tool_passage, self._outline.steps[position] < parameters.fresh_steps
        target = target_spans(occurrence, call, size, self._outline.stopped.directory)
        if call.purpose == "edit":
            files = Piece(history, position, "call", target[: parameters.passages])
            change = change_spans(occurrence, size) if is_fresh and len(target) <= parameters.passages else []
            return [files, Piece(history, position, "call", change, False)] if change else [files]
        rest: list[Span] = []
        if call.purpose == "plan":
            rest = passages(occurrence.text, parameters.passage, parameters.passages, target[0][1])
        elif is_fresh and call.purpose != "to-do list":
            rest = passages(occurrence.text, size, parameters.fresh_passages, target[0][1])
        elif call.purpose in ("task", "command", "commit", "question"):
            rest = passages(occurrence.text, size, parameters.command_passages, target[0][1])
        return self._with_rest([Piece(history, position, "call", target)], rest)

    def _cut_result(self, position: int, call: Action | None) -> list[Piece]:
        """Its outcome and, near the end of the session, passages of the rest."""
        history, outline, parameters = self._history, self._outline, self._parameters
        text, size = history.occurrences[position].text, parameters.tool_passage
        outcome, rest = outcome_spans(text, call, position in outline.failures, size), []
        if outline.steps[position] < parameters.fresh_steps and not (call and call.purpose in ("to-do list", "edit")):
            (start, end), last = outcome[0], outcome[-1][0]
            between = (end, last) if len(outcome) > 1 else (0, start) if start else (end, len(text))
            rest = passages(text, size, parameters.fresh_passages, *between)
        return self._with_rest([Piece(history, position, "result", [span]) for span in outcome], rest)

    def _with_rest(self, main: list[Piece], rest: list[Span]) -> list[Piece]:
        others = [Piece(self._history, main[0].position, main[0].role, [span], False) for span in rest]
        return sorted(main + [piece for piece in others if piece.terms], key=lambda piece: piece.spans[0])

    def _cut_message(self, position: int) -> list[Piece]:
        history, parameters = self._history, self._parameters
        text = history.occurrences[position].text
        sentences = history.memo(judged_sentences)[text]
        if len(text) <= parameters.whole_text:
            return [self._typed(position, (0, len(text)), sentences)]
        runs = _runs(text, sentences, parameters)
        typed = [self._typed(position, (run[0].start, run[-1].end), run) for run in runs]
        if len(typed) > parameters.passages:
            ends = parameters.passages // 3
            rules = sorted(typed[ends:-ends], key=lambda piece: -max(piece.instruction, piece.retraction))
            typed = [*typed[:ends], *rules[:ends], *typed[-ends:]]
        edges = [0, *(edge for run in runs for edge in (run[0].start, run[-1].end)), len(text)]
        between = [
            (start, end)
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            if text[start:end].strip("-*#.0123456789 \n")
        ]
        pasted = [
            span
            for start, end in between[: parameters.passages // 4]
            for span in passages(text, parameters.passage, 2, start, end)
        ]
        cut = typed + [Piece(history, position, "user", [span], False) for span in pasted]
        return sorted(cut, key=lambda piece: piece.spans[0]) or [
            self._typed(position, passage_at(text, 0, len(text), parameters.passage), [])
        ]

    def _typed(self, position: int, span: Span, sentences: Sequence[Judged]) -> Piece:
        piece = Piece(self._history, position, "user", [span])
        piece.instruction = max([sentence.instruction for sentence in sentences], default=0.0)
        piece.retraction = max([sentence.retraction for sentence in sentences], default=0.0)
        if len(sentences) > 1:
            start, end, *_ = max(sentences, key=lambda sentence: max(sentence.instruction, sentence.retraction))
            piece.stated = piece.terms & term_set(self._history.occurrences[position].text[start:end])
        return piece


def _runs(text: str, sentences: list[Judged], parameters: Parameters) -> list[list[Judged]]:
    """Sentences that follow each other, up to a passage's size."""
    runs: list[list[Judged]] = []
    for sentence in sentences:
        follows = runs and len(text[runs[-1][-1].end : sentence.start].strip()) <= len("10.")
        if follows and sentence.end - runs[-1][0].start <= parameters.passage:
            runs[-1].append(sentence)
        else:
            runs.append([sentence])
    return runs


def _known_cuts(_: Parameters) -> dict[tuple[object, ...], list[Piece]]:
    return {}
