"""No history: the control."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Ranking
from daypack_selectors.room import Room


class Nothing:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        return Ranking([], rest="arm")
