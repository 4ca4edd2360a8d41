"""The additive policy: `auto` keeps its core, and a selector only orders the room that is left.

No threshold and no gate, so the worst that a selector can do is to fill that room badly.
"""

from collections.abc import Sequence
from copy import copy
from itertools import islice, takewhile
from typing import NamedTuple, Protocol

from daypack_selectors.arms.auto import Auto
from daypack_selectors.fitting import Fit, fit, with_requirements
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.masking import outgoing
from daypack_selectors.occurrence import Occurrence
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room
from daypack_selectors.search.refs import shown

RUNNERS_UP = 80
"""How many candidates beyond its own choice `auto` ranks for an outside selector."""
_CUT = " … "


class Query(NamedTuple):
    """What candidates are judged against, masked."""

    task: str
    last_reply: str
    """Real tasks are often terse ("yes, do 2") and mean little without it."""


class Selector(Protocol):
    @property
    def most_candidates(self) -> int: ...

    def score(self, need: Query, candidates: Sequence[Occurrence], ledger: Ledger) -> list[float]:
        """One request, and a score for each candidate: higher is better."""


def rank_with(selector: Selector, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
    # A selector scores whole occurrences, and the room that it orders is not shared with remarks or gaps.
    whole = copy(room)
    whole.whole = True
    ranking = Auto(runners_up=RUNNERS_UP).rank(history, task, whole, ledger)._replace(stopped=None, gaps=0)
    fitted = fit(history, ranking, room)
    shortlist = _shortlist(history, ranking, fitted, room, selector.most_candidates)
    if not shortlist:
        return ranking
    offered = shown(history, [history.occurrences[candidate.position].ref for candidate in shortlist])
    scores = selector.score(_need(history, task), list(offered), ledger)
    judged = [
        candidate._replace(why=f"scored by the selector; {candidate.why}", score=score)
        for candidate, score in sorted(zip(shortlist, scores, strict=True), key=lambda pair: -pair[1])
    ]
    # What beats all of `auto`'s shortlisted picks may need more room than they alone would free.
    favourites = list(takewhile(lambda candidate: candidate.position not in fitted.taken, judged))
    listed = {candidate.position for candidate in shortlist}
    unlisted = [candidate for candidate in ranking.candidates if candidate.position not in listed]
    core = [candidate for candidate in unlisted if candidate.position in fitted.taken and candidate.core]
    core += [candidate for candidate in unlisted if candidate.position in fitted.pointers]
    kept = [candidate for candidate in unlisted if candidate.position in fitted.taken and not candidate.core]
    rest = [candidate for candidate in unlisted if candidate.position not in fitted.taken]
    return ranking._replace(candidates=[*core, *favourites, *kept, *judged[len(favourites) :], *rest])


def masked_task(task: str) -> str:
    return outgoing(task).text if task.strip() else "Carry on with the work where it stopped."


def abridged(text: str, size: int) -> str:
    """At most `size` bytes: the start and the end. Only a selector sees this; delivery is whole."""
    encoded = text.encode()
    if len(encoded) <= size:
        return text
    third = (size - len(_CUT.encode())) // 3
    return encoded[: 2 * third].decode(errors="ignore") + _CUT + encoded[-third:].decode(errors="ignore")


def _shortlist(history: History, ranking: Ranking, fitted: Fit, room: Room, size: int) -> list[Candidate]:
    """The candidates on both sides of `auto`'s cut, each of which is delivered if the selector puts it first."""
    requires = {candidate.position: candidate.requires for candidate in ranking.candidates if candidate.requires}
    taken = [candidate for candidate in ranking.candidates if candidate.position in fitted.taken]
    core = {p for candidate in taken if candidate.core for p in with_requirements(candidate.position, requires)}
    core &= fitted.taken
    pointers = fitted.pointers.values()
    left = room.bytes - sum(map(room.cost, core)) - sum(map(room.layout.pointer_bytes, pointers))
    places = (room.max_items or len(history.occurrences)) - len(core)

    def fits_beside_core(position: int) -> bool:
        group = {p for p in with_requirements(position, requires) - core if fitted.omitted.get(p) != "held"}
        return len(group) <= places and room.group_cost(group, left) is not None

    contenders = (
        candidate
        for candidate in ranking.candidates
        if fitted.omitted.get(candidate.position) in ("budget", "item_limit", "requirement")
        and candidate.citation is None
        and fits_beside_core(candidate.position)
    )
    inside = [candidate for candidate in taken if candidate.position not in core]
    outside = list(islice(contenders, size - min(len(inside), size // 2)))
    return inside[max(0, len(inside) + len(outside) - size) :] + outside if outside else []


def _need(history: History, task: str) -> Query:
    replies = (occurrence.text for occurrence in reversed(history.occurrences) if occurrence.kind == "assistant")
    return Query(masked_task(task), outgoing(next(replies, "")).text)
