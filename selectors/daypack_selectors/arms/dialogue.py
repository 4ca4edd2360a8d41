"""The newest text of the user and the assistant: the strongest simple baseline."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room


class Dialogue:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        talk = ((position, item) for position, item in enumerate(history.occurrences) if item.tool != "command")
        said = [position for position, item in talk if item.kind in ("user", "assistant")]
        return Ranking([Candidate(position, "newest") for position in reversed(said)], rest="arm")
