"""Newest first."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room


class Recent:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        return Ranking([Candidate(position, "newest") for position in reversed(range(len(history.occurrences)))])
