"""The latest recorded summary, then the tail of the conversation: what a compaction leaves an agent."""

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room


class Summary:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        positions = range(len(history.occurrences))
        summaries = [position for position in positions if history.occurrences[position].kind == "summary"][-1:]
        # An agent may keep some turns from before its summary; those belong to the tail.
        start = min(*summaries, history.compacted or len(positions)) if summaries else 0
        tail = [Candidate(p, "tail") for p in reversed(positions[start:]) if history.occurrences[p].kind != "summary"]
        too_large = [position for position in summaries if not room.fits(position, room.bytes)]
        latest = [Candidate(position, "latest summary") for position in summaries]
        return Ranking(latest + tail, rest="arm", pointers=too_large)
