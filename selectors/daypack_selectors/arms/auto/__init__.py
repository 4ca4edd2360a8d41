"""The default arm: what a fresh agent is most likely to need, per byte."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room


class Auto:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        newest = list(reversed(list(enumerate(history.occurrences))))
        said = [Candidate(p, "the user's words", core=True) for p, o in newest if o.kind in ("user", "note")]
        replies = [Candidate(p, "recent reply") for p, o in newest if o.kind == "assistant"]
        rest = [Candidate(p, "recent") for p, o in newest if o.kind in ("tool_call", "tool_result", "summary")]
        return Ranking(said + replies + rest)
