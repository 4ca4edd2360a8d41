"""The envelope for a conversation that goes on."""

from dataclasses import dataclass

from daypack.compaction.sizes import json_bytes
from daypack_selectors.arms.auto import Auto
from daypack_selectors.arms.auto.parameters import SHIPPED, Parameters
from daypack_selectors.envelope import Layout
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.packer import MAX_TASK_CHARACTERS, select
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.receipt import Receipt
from daypack_selectors.room import Room

_ESCAPES = 1.05
"""A first guess at how much an envelope grows as a JSON string."""
_FULLY_WEIGHED = 40_000
"""The size of envelope from which `auto` weighs as much as it does for `pack`."""
_REQUEST_SHARE = 0.85
"""The most of the envelope that the request in hand may take. The rest is for earlier rules."""


def request_bytes(history: History) -> int:
    """What the user's last message would take in the envelope. Nothing, if it is among the kept messages."""
    request = _last_request(history)
    if request is None or history.occurrences[request].ref in history.held:
        return 0
    return json_bytes(history.occurrences[request].text)


def packed(history: History, task: str | None, notice: str, room: int, mask: bool) -> tuple[str, Receipt]:
    """An envelope that takes at most `room` bytes inside a JSON string."""
    request = _last_request(history)
    if task is None and request is not None:
        task = history.occurrences[request].text[:MAX_TASK_CHARACTERS]
    layout = Layout.of((), 0)._replace(notice=notice)
    arm, size = _RequestFirst(_auto_for(room), request), int(room / _ESCAPES)
    while True:
        selection = select(history, task, budget=size, mask=mask, notice=notice, configured=arm)
        # Even with nothing to quote, the list must open with a user's message, which also keeps the count.
        envelope = selection.envelope or layout.render([])
        escaped = json_bytes(envelope) - len('""')
        if escaped <= room:
            return envelope, selection._replace(envelope=envelope).receipt()
        size = max(min(size - 1, int(len(envelope.encode()) * room / escaped * 0.99)), layout.frame_bytes() + 1)


def _auto_for(room: int) -> Auto:
    """A loop waits for this, so a small envelope is chosen from less of the older work. The user's words all count."""
    part = min(max(room / _FULLY_WEIGHED, 0.25), 1)
    window, talk, tool = (int(limit * part) for limit in (SHIPPED.window, SHIPPED.talk_text, SHIPPED.tool_text))
    return Auto(Parameters(window=window, talk_text=talk, tool_text=tool), runners_up=0)


def _last_request(history: History) -> int | None:
    return next(reversed(history.positions("user")), None)


@dataclass(frozen=True)
class _RequestFirst:
    """The default arm, after the request that the model is still carrying out."""

    arm: Auto
    request: int | None

    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        ranking = self.arm.rank(history, task, room, ledger)._replace(excerpts_suffice=True)
        if self.request is None or not room.fits(self.request, int(room.bytes * _REQUEST_SHARE)):
            return ranking
        return ranking._replace(candidates=[Candidate(self.request, "the request in hand"), *ranking.candidates])
