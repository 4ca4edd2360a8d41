"""The default arm: what a fresh agent is most likely to need, per byte. docs/auto.md explains it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from daypack_selectors.arms.auto.analysis import Analysis, Worth
from daypack_selectors.arms.auto.chooser import Chooser
from daypack_selectors.arms.auto.outline import ROLES, Role
from daypack_selectors.arms.auto.parameters import SHIPPED, Parameters
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.state import Want, wants
from daypack_selectors.fitting import GAP_BYTES
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Citation, Room

_IN_HAND: dict[Role, str] = {
    "user": "the user's words",
    "reply": "ends a turn",
    "narration": "on the current topic",
    "call": "tool fact",
    "result": "tool fact",
    "report": "a subagent's report",
    "instructions": "instructions being followed",
    "summary": "summary",
    "note": "note",
}


class Auto:
    def __init__(self, parameters: Parameters = SHIPPED, runners_up: int = 10) -> None:
        """`runners_up`: how many candidates to rank beyond those that fit, for `--explain` or an outside selector."""
        self.parameters, self.runners_up = parameters, runners_up

    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        parameters, analysis = self.parameters, history.derived(Analysis, self.parameters)
        is_long = any(map(room.bytes.__lt__, accumulate(len(item.text) for item in history.occurrences)))
        gaps = min(parameters.gaps, room.bytes // parameters.bytes_per_gap) if is_long and not history.held else 0
        stopped = analysis.context.outline.stopped if room.bytes > parameters.bytes_per_gap // 2 else None
        setting = len(room.stopped(stopped).encode()) if stopped else 0
        choice, state = _after_state(analysis, task, room, room.bytes - setting - gaps * GAP_BYTES)
        worth = analysis.worth(task)
        total = worth.total()
        passed_over = choice.fill(total, self.runners_up)

        def candidate(position: int, pieces: Sequence[Piece], citation: Citation | None) -> Candidate:
            best = max(pieces, key=lambda piece: total.get(piece, 0), default=None)
            required = {member.position for piece in pieces for member in analysis.dependencies.group(piece)}
            want = state.get(position)
            why = want.why if want else _why(analysis, worth, best) if best else ""
            return Candidate(
                position,
                why,
                total.get(best) if best else None,
                tuple(sorted(required - {position})),
                core=want is not None or position in rules,
                citation=citation,
                essential=want is not None and want.essential,
            )

        rules = _likely_rules(analysis, choice, room)
        candidates = [candidate(p, choice.chosen.get(p, ()), form) for p, form in choice.forms.items()]
        runners_up = {piece.position: piece for piece in passed_over[::-1] if piece.position not in choice.forms}
        candidates += [candidate(p, [piece], choice.citation(p, [piece])) for p, piece in reversed(runners_up.items())]
        unlisted = _unlisted(
            analysis, {*choice.forms, *runners_up, *(analysis.context.pieces.filler if is_long else ())}
        )
        if is_long and choice.left < parameters.tool_passage:
            candidates += islice(unlisted, self.runners_up - len(runners_up))
        else:
            # Room that is left goes first to the whole of what was quoted.
            candidates += [*(quoted._replace(citation=None) for quoted in candidates if quoted.citation), *unlisted]
        return Ranking(candidates, analysis.context.outline.excluded, rest="budget", stopped=stopped, gaps=gaps)


def take_state(analysis: Analysis, task: str, choice: Chooser, room: Room) -> dict[int, Want]:
    """Returns, for each position that was taken, what it was first wanted as."""
    rules = Want("", analysis.standing.short_rules, analysis.context.parameters.rules_room)
    for_rules = min(sum(map(choice.likely_cost, rules.pieces)), int(room.bytes * rules.share))
    state: dict[int, Want] = {}
    for want in wants(analysis, task):
        for position in choice.grant(want, choice.left - (0 if want.before_rules else for_rules)):
            if position not in state or want.essential > state[position].essential:
                state[position] = want
    choice.grant(rules, choice.left)
    return state


def _after_state(analysis: Analysis, task: str, room: Room, left: int) -> tuple[Chooser, dict[int, Want]]:
    """Most tasks want the same first, so the latest pack's start is kept."""
    latest = analysis.context.history.derived(_latest_start, analysis)
    key = wants(analysis, task), room.settings(), left
    start = latest.get("start")
    if start is None or start[0] != key:
        choice = Chooser(analysis, room, left)
        start = latest["start"] = key, choice, take_state(analysis, task, choice, room)
    return start[1].fork(), start[2]


def _latest_start(*_: object) -> dict[str, tuple[object, Chooser, dict[int, Want]]]:
    return {}


def _unlisted(analysis: Analysis, listed: set[int]) -> Iterator[Candidate]:
    """What was not weighed, newest first."""
    history, outline = analysis.context.history, analysis.context.outline
    for position in reversed(range(len(history.occurrences))):
        if position not in listed and position not in outline.excluded and history.occurrences[position].kind in ROLES:
            call = outline.call_of.get(position)
            yield Candidate(position, "fills spare room", requires=() if call is None else (call,))


def _likely_rules(analysis: Analysis, choice: Chooser, room: Room) -> set[int]:
    """A rule need not sound like one, so the best of the user's other words count too, up to a part of the room."""
    said = [piece for pieces in choice.chosen.values() for piece in pieces if piece.role == "user"]
    spent, most = accumulate(piece.size for piece in said), room.bytes * analysis.context.parameters.core_words
    return {p.position for p, size in zip(said, spent, strict=True) if size <= most or p in analysis.standing.rules}


def _why(analysis: Analysis, worth: Worth, piece: Piece) -> str:
    if piece in analysis.standing.rules:
        return "correction" if piece.retraction > piece.instruction else "rule"
    if worth.lookup.get(piece, 0) > worth.in_hand.get(piece, 0):
        return "matches the task"
    return "failed attempt" if piece.position in analysis.context.outline.failures else _IN_HAND[piece.role]
