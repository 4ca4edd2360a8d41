"""Everything, whatever the budget: the ceiling."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room


class Full:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        everything = [Candidate(position, "everything") for position in range(len(history.occurrences))]
        return Ranking(everything, unbounded=True)
