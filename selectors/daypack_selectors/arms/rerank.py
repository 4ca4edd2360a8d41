"""The additive policy, with any `/rerank` server as the selector."""

from collections.abc import Sequence
from dataclasses import dataclass

from daypack_selectors.history import History, Occurrence
from daypack_selectors.ledger import Ledger
from daypack_selectors.outside.additive import Need, abridged, rank_with
from daypack_selectors.outside.rerank_api import RerankApi, RerankSettings
from daypack_selectors.ranking import Ranking
from daypack_selectors.room import Room

# Small cross-encoders read 512 tokens a pair, and code runs at about 2.5 bytes a token.
_QUERY_BYTES = 400
_DOCUMENT_BYTES = 800


@dataclass(frozen=True)
class Rerank:
    settings: RerankSettings | None = None
    """None: from the environment."""

    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        return rank_with(_Selector(RerankApi(self.settings)), history, task, room, ledger)


@dataclass(frozen=True)
class _Selector:
    api: RerankApi

    @property
    def most_candidates(self) -> int:
        return self.api.most_documents

    def score(self, need: Need, candidates: Sequence[Occurrence], ledger: Ledger) -> list[float]:
        terse = len(need.task.encode()) < _QUERY_BYTES // 2
        query = abridged(f"{need.task}\n{need.last_reply}".strip() if terse else need.task, _QUERY_BYTES)
        # Servers refuse an empty document.
        documents = [abridged(item.text.strip() or item.kind, _DOCUMENT_BYTES) for item in candidates]
        return self.api.scores(query, documents, ledger)
