"""What makes a piece part of the work in hand, whatever the task.

To add a signal, write a function here under `@signal`, and run `benchmarks.fit_auto --write` to give it a weight.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterable
from math import log, log1p
from typing import NamedTuple, get_args

from daypack_selectors.arms.auto.calls import Purpose
from daypack_selectors.arms.auto.context import Context
from daypack_selectors.arms.auto.outline import TALK, TROUBLE, Role
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.wording import NAME, announces

Measure = Callable[[Piece], float]
Builder = Callable[[Context], Measure]
"""Looks at the whole history once, and gives the function that measures a piece."""


class Signal(NamedTuple):
    build: Builder
    roles: tuple[Role, ...]
    """For the other roles it is zero."""


SIGNALS: dict[str, Signal] = {}

_ALL: tuple[Role, ...] = get_args(Role)
_PROSE: tuple[Role, ...] = ("reply", "narration")
_TOOLS: tuple[Role, ...] = ("call", "result")
_ROUTINE: tuple[Role, ...] = ("user", "narration", *_TOOLS)
_REFERENCE = re.compile(r"https?://|#\d|\b[0-9a-f]{7,}\b|:\d{4}\b")
_OPTION = re.compile(r"[A-Z]=| --?\w")


def signal(*roles: Role) -> Callable[[Builder], Builder]:
    def register(build: Builder) -> Builder:
        SIGNALS[build.__name__] = Signal(build, roles or _ALL)
        return build

    return register


def _of_purpose(purpose: Purpose) -> Builder:
    return lambda context: (
        lambda piece: (call := context.outline.action(piece.position)) is not None and call.purpose == purpose
    )


_PURPOSES: tuple[Purpose, ...] = ("look", "plan", "edit", "question")
SIGNALS.update({role: Signal(lambda _: lambda piece: 1, (role,)) for role in _ALL})
SIGNALS.update({purpose: Signal(_of_purpose(purpose), _TOOLS) for purpose in _PURPOSES})


@signal()
def distance(context: Context) -> Measure:
    """How much talk came after it."""
    distances, unit = context.outline.distance, context.parameters.whole_text
    return lambda piece: log1p(distances[piece.position] / unit)


@signal()
def turns(context: Context) -> Measure:
    """How many of the user's messages came after it."""
    said = sorted({piece.position for piece in context.said})
    return lambda piece: log1p(len(said) - bisect(said, piece.position))


@signal("report")
def report_age(context: Context) -> Measure:
    return lambda piece: log1p(context.outline.steps[piece.position] / context.parameters.fresh_steps)


@signal("user", "reply")
def turn_over(context: Context) -> Measure:
    """The session stopped between turns, and not in the middle of work."""
    is_over = next(iter(context.outline.roles.values())) == "reply"
    return lambda piece: is_over


@signal(*(role for role in _ALL if role != "user"))
def turn_over_nearness(context: Context) -> Measure:
    """Between turns, the last turn's steps matter less, and older ones more."""
    far, is_over = distance(context), turn_over(context)
    return lambda piece: is_over(piece) and far(piece) - 2


@signal("reply", "narration", "call")
def after_failure(context: Context) -> Measure:
    failures = context.outline.failures
    following = {position + step for position in failures for step in (1, 2)} - failures
    return lambda piece: piece.position in following


@signal(*_TOOLS)
def mended(context: Context) -> Measure:
    """It failed, and a later try worked."""
    failures, call_of = context.outline.failures, context.outline.call_of
    return lambda piece: (
        piece.position in failures and context.retries.fix_of(call_of.get(piece.position, piece.position)) is not None
    )


@signal("result")
def committed(context: Context) -> Measure:
    """A commit came after it, so that work is closed."""
    commit = next((position for position, call in context.outline.calls.items() if call.purpose == "commit"), -1)
    return lambda piece: piece.position < commit


@signal("call")
def open_task(context: Context) -> Measure:
    calls = {task.call for task in context.tasks if task.is_open}
    return lambda piece: piece.position in calls


@signal(*TALK)
def lines(_: Context) -> Measure:
    """Code, listings and tables have many lines, and say less than prose."""
    return lambda piece: log1p(piece.text.count("\n"))


@signal()
def table(_: Context) -> Measure:
    return lambda piece: "|" in piece.text


@signal()
def path(_: Context) -> Measure:
    return lambda piece: "/" in piece.text


@signal("call")
def talked_of(context: Context) -> Measure:
    """Its terms turn up in the assistant's messages."""
    return _overlap(piece for piece in context.pieces.all if piece.role in _PROSE)


@signal("call")
def reference(_: Context) -> Measure:
    """It names a URL, an issue, a commit or a port."""
    return lambda piece: _REFERENCE.search(piece.text) is not None


@signal(*(role for role in _ALL if role not in _PROSE))
def terms(_: Context) -> Measure:
    """How many it holds."""
    return lambda piece: log1p(len(piece.terms))


SIGNALS["prose_terms"] = Signal(terms, _PROSE)


@signal("narration")
def narration_size(context: Context) -> Measure:
    return lambda piece: log((piece.size + 20) / context.parameters.passage)


@signal()
def depth(context: Context) -> Measure:
    """How far into its occurrence it starts."""
    unit = context.parameters.passage
    return lambda piece: log1p(piece.spans[0][0] / unit)


@signal(*_PROSE)
def last_word(context: Context) -> Measure:
    """Of how many recurring terms it is the last mention in the talk."""
    return _last_mentions(context, TALK)


@signal("call")
def last_use(context: Context) -> Measure:
    """The same, in the talk and the calls."""
    return _last_mentions(context, (*TALK, "call"))


@signal("result")
def last_output(context: Context) -> Measure:
    """The same, in the results."""
    return _last_mentions(context, ("result",))


@signal(*_ROUTINE)
def routine(context: Context) -> Measure:
    """How many pieces of its role hold its terms."""
    counts = {role: context.term_counts(role) for role in _ROUTINE}
    return lambda piece: log1p(sum(map(counts[piece.role].__getitem__, piece.terms)) / (len(piece.terms) + 1))


@signal("reply", "report")
def present(context: Context) -> Measure:
    """Its terms turn up in the last few occurrences."""
    steps, fresh = context.outline.steps, context.parameters.fresh_steps
    return _overlap(piece for piece in context.pieces.all if steps[piece.position] < fresh)


@signal("user")
def typed(_: Context) -> Measure:
    """The user typed it, and did not paste it."""
    return lambda piece: piece.is_main


@signal("user")
def instruction(_: Context) -> Measure:
    return lambda piece: piece.instruction


@signal(*_PROSE)
def names(context: Context) -> Measure:
    """How many paths, identifiers and numbers it names."""
    counts = context.history.memo(_name_count)
    return lambda piece: log1p(counts[piece.text])


@signal("narration")
def announcement(_: Context) -> Measure:
    return lambda piece: announces(piece.text)


@signal("narration")
def waiting(context: Context) -> Measure:
    """How often the call after it was made. A call that is made again and again watches something run."""
    calls, runs = context.outline.calls, context.outline.runs
    return lambda piece: log(runs[calls[piece.position + 1]] or 1) if piece.position + 1 in calls else 0


@signal("call")
def options(_: Context) -> Measure:
    """A command with flags or variables is hard to guess again."""
    return lambda piece: log1p(len(_OPTION.findall(piece.text)))


@signal("result")
def trouble(_: Context) -> Measure:
    return lambda piece: TROUBLE.search(piece.text) is not None


def _last_mentions(context: Context, among: tuple[Role, ...]) -> Measure:
    unsaid, last = set(context.recurring), {}
    for piece in context.pieces.all:
        if piece.role in among:
            before = len(unsaid)
            unsaid -= piece.terms
            last[piece] = before - len(unsaid)
    return lambda piece: log1p(last[piece])


def _overlap(pieces: Iterable[Piece]) -> Measure:
    """The part of a piece's terms that these hold."""
    held = frozenset[str]().union(*[piece.terms for piece in pieces])
    return lambda piece: len(piece.terms & held) / (len(piece.terms) + 3)


def _name_count(text: str) -> int:
    return len(NAME.findall(text))
