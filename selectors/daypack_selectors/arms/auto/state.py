"""Where the session stands: what `auto` takes before it weighs anything."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.calls import COMMANDS, Purpose
from daypack_selectors.arms.auto.context import Context
from daypack_selectors.arms.auto.outline import Role
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.passages import outcome_spans, passage_at
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.wording import asks, subject_of
from daypack_selectors.envelope import About
from daypack_selectors.history import History


class Want(NamedTuple):
    why: str
    pieces: list[Piece]
    """Best first. They are taken while they fit in the share."""
    share: float
    whole_share: float = 0
    """The first piece's occurrence is taken whole, if it fits in this."""
    essential: bool = False
    named: bool = False
    """The first piece's occurrence is pointed to, even if nothing of it fits."""
    before_rules: bool = False
    """It may use the room that is kept for rules."""


def wants(analysis: Analysis, task: str) -> list[Want]:
    is_answer = bool(task.strip()) and _is_terse(task, analysis.context.parameters)
    return analysis.context.history.derived(_wants, analysis, is_answer)


def _wants(_: History, analysis: Analysis, is_answer: bool) -> list[Want]:
    """`is_answer`: the task is so terse that it answers the assistant's last words."""
    sessions = analysis.context.outline.sessions
    found = chain.from_iterable(_State(analysis, session).wants(is_answer) for session in sessions)
    count = len(sessions)
    return [
        want._replace(share=want.share / count, whole_share=want.whole_share / count) for want in found if want.pieces
    ]


def about(context: Context, position: int) -> About | None:
    """What a pointer to it points to, where the kind does not say."""
    role, call = context.outline.roles.get(position), context.outline.calls.get(position)
    if role == "report" or role == "instructions":
        return role
    if call and (call.purpose == "edit" or call.purpose == "plan" or call.purpose == "to-do list"):
        return call.purpose
    return "plan" if context.history.occurrences[position].tool == "plan" else None


def _is_terse(text: str, parameters: Parameters) -> bool:
    return len(text) <= parameters.short_answer and len(subject_of(text)) <= parameters.terse


class _State:
    def __init__(self, analysis: Analysis, session: range) -> None:
        self._analysis, self._context, self._session = analysis, analysis.context, session
        self._outline, self._pieces, self._parameters = (
            self._context.outline,
            self._context.pieces,
            self._context.parameters,
        )
        self._calls = [position for position in self._outline.calls if position in session]

    def wants(self, is_answer: bool) -> Iterator[Want]:
        parameters = self._parameters
        message, progress = parameters.message_share, parameters.progress_share
        request = self._latest("user")
        is_reported = self._latest("reply", "call") == self._latest("reply")
        actions = [
            self._action(call, is_brief=is_reported or number > 0) for number, call in enumerate(self._last_calls())
        ]
        for action in actions[:1]:
            yield Want("the last action", action[:1], message, essential=True, named=True, before_rules=True)
        if is_answer:
            for position in self._last_words(self._session.stop):
                yield self._message("what the task answers", position, parameters.request_share)
        yield self._message("the last request", request, parameters.request_share)._replace(essential=True, named=True)
        outcomes = [
            Want("one of the last actions", action, progress if number else 2 * progress, essential=True, named=True)
            for number, action in enumerate(actions)
        ]
        # A reply sums the last actions up. In the middle of work, only they say where things stand.
        yield from () if is_reported else (want._replace(before_rules=True) for want in outcomes)
        yield self._message("the latest note", self._latest("note"), message)
        last = self._latest("reply", "narration")
        is_asking = last is not None and is_reported and asks(self._pieces.of(last)[-1].text)
        yield self._message("where the work stands", last, parameters.request_share if is_asking else message)
        yield from outcomes
        yield from self._behind(request)
        yield Want("the last edit", self._pieces.main(self._last_call("edit")), progress, named=True)
        yield Want("what the last edits wrote", self._untold_edits(), progress)
        yield self._to_do_list()
        yield Want("the last test or build", self._action(self._last_call("check")), progress)
        yield Want("the last commit", self._action(self._last_call("commit")), progress)
        yield Want("a changed file", self._changed_files(), parameters.files_share)
        yield Want("worth reading in full", self._documents(), parameters.pointers_share)

    def _latest(self, *roles: Role, before: int | None = None) -> int | None:
        return self._outline.latest(
            *roles, within=range(self._session.start, self._session.stop if before is None else before)
        )

    def _is_terse(self, text: str) -> bool:
        return _is_terse(text, self._parameters)

    def _message(self, why: str, position: int | None, whole_share: float) -> Want:
        """Whole, or else its two ends and its rules first, and of a user's only what was typed."""
        cut = [] if position is None else self._pieces.of(position)
        typed = [piece for piece in cut if piece.is_main or piece.role != "user"] or cut[:1]
        inward = list(dict.fromkeys(chain.from_iterable(zip(typed, reversed(typed), strict=True))))
        inward[2:] = sorted(inward[2:], key=lambda piece: piece not in self._analysis.standing.rules)
        parameters, share = self._parameters, self._parameters.message_share
        if position is None or cut[0].role != "user":
            return Want(why, inward, share / 2, whole_share)
        weighed = min(
            len(self._context.history.occurrences[position].text), parameters.passages * parameters.passage // 2
        )
        is_mostly_pasted = 2 * sum(len(piece.text) for piece in typed) < weighed
        return Want(why, inward, share, share / 2 if is_mostly_pasted else whole_share)

    def _behind(self, request: int | None) -> Iterator[Want]:
        """What a request such as "yes" or "go on" leans on: the proposal before it, and the request before that."""
        parameters, occurrences = self._parameters, self._context.history.occurrences
        if request is None:
            return
        if self._analysis.dependencies.question_before(request):
            share = parameters.request_share if self._is_terse(occurrences[request].text) else parameters.message_share
            for position in self._last_words(request):
                yield self._message("what the last request answers", position, share)
        said = (p for p, role in self._outline.roles.items() if role == "user" and p in self._session)
        real = next((p for p in islice(said, parameters.fresh_steps) if not self._is_terse(occurrences[p].text)), None)
        if real != request:
            yield self._message("the request before it", real, parameters.request_share)

    def _last_words(self, before: int) -> list[int]:
        """The assistant's last message, and the one before it too if that is only a "Let me know"."""
        last = self._latest("reply", "narration", before=before)
        if last is None:
            return []
        earlier = self._latest("user", "narration", before=last)
        is_slight = len(self._context.history.occurrences[last].text) < self._parameters.opening
        return (
            [last, earlier] if is_slight and earlier is not None and self._outline.roles[earlier] != "user" else [last]
        )

    def _last_calls(self) -> list[int]:
        """A command and the polls for it are one action."""
        outline = self._outline
        calls = (outline.call_of.get(outline.result_of.get(call, call), call) for call in self._calls)
        return list(dict.fromkeys(calls))[: self._parameters.last_actions]

    def _last_call(self, purpose: Purpose) -> int | None:
        return next((position for position in self._calls if self._outline.calls[position].purpose == purpose), None)

    def _action(self, call: int | None, is_brief: bool = True) -> list[Piece]:
        """Its target, then its outcome."""
        result = None if call is None else self._outline.result_of.get(call)
        if call is None or result is None or result in self._outline.failures or not is_brief:
            return self._pieces.main(call) + self._pieces.main(result)[::-1]
        history, role = self._context.history, self._outline.roles[result]
        text, made, size = history.occurrences[result].text, self._outline.calls[call], self._parameters.outcome
        if made.purpose == "check":
            spans = outcome_spans(text, made, False, size + size // 2)
        elif made.purpose == "look":
            # A count or a single match is the whole answer, and its first few words are not.
            spans = [(0, len(text))] if len(text) <= 2 * size else [passage_at(text, 0, len(text), size)]
        else:
            spans = outcome_spans(text, made, False, size)
            spans = spans[-1:] if made.purpose in COMMANDS else spans[:1]
        return [*self._pieces.main(call), Piece(history, result, role, spans)]

    def _untold_edits(self) -> list[Piece]:
        """What the last actions wrote, unless a message has told of it since. Without it, they look undone."""
        told = self._latest("reply", "narration") or 0
        edits = (call for call in self._last_calls() if call > told and self._outline.calls[call].purpose == "edit")
        return [piece for edit in edits for piece in self._pieces.of(edit)]

    def _to_do_list(self) -> Want:
        main, share = self._pieces.main, self._parameters.progress_share
        tasks = [task for task in self._context.tasks if task.is_open and task.call in self._session]
        listed = self._last_call("to-do list")
        if tasks and (listed is None or listed < tasks[-1].call):
            return Want("an open task", [piece for task in tasks for piece in main(task.result)], 2 * share)
        return Want("the to-do list", main(listed), 2 * share)

    def _changed_files(self) -> list[Piece]:
        outline = self._outline
        edits = [p for p in self._calls if outline.calls[p].purpose == "edit" and p not in outline.failures]
        latest = sorted(
            {outline.calls[position].target: position for position in reversed(edits)}.values(), reverse=True
        )
        return [piece for position in latest[: self._parameters.passages] for piece in self._pieces.main(position)]

    def _documents(self) -> list[Piece]:
        """The opening words of the latest plan, instructions and summary, and of this turn's reports."""
        context, request = self._context, self._latest("user") or 0
        roles = self._outline.roles
        occurrences, parameters = context.history.occurrences, self._parameters
        own = [p for p, role in roles.items() if role != "user" and p in self._session]
        called = self._last_call("plan")
        plan = next((p for p in own if p == called or occurrences[p].tool == "plan"), None)
        large = [p for p in own if len(occurrences[p].text) > parameters.whole_text]
        instructions = [
            p for p in large if self._outline.roles[p] == "instructions" and p not in self._outline.excluded
        ]
        reports = [p for p in large if self._outline.roles[p] == "report" and p > request]
        found = [plan, self._latest("summary"), *instructions[:1], *reports[: parameters.documents], *instructions[1:2]]
        return [self._pieces.opening(position) for position in found if position is not None]
