"""BM25 against the task."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room
from daypack_selectors.search.bm25 import search


class Keyword:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        return Ranking([Candidate(position, "matches the task", score) for position, score in search(history, task)])
