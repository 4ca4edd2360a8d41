"""A session on this machine, known by its header."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from daypack.sources.reading import read_bytes, read_file
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal

AgentName = Literal["claude", "codex", "pi", "opencode", "gemini"]

_FIRST_HEAD_BYTES = 2**14


class Opening(NamedTuple):
    """How a session began."""

    request: str
    envelope: Literal["intact", "altered"] | None
    resumed_from: tuple[str, ...]


@dataclass(frozen=True)
class Session:
    agent: AgentName
    id: str
    path: Path
    folder: str | None
    """Where it ran."""
    modified: float
    size: int

    def read(self) -> History:
        """Without its lineage."""
        return read_file(self.path, self.id if self.agent == "opencode" else None)

    def head(self, size: int) -> History:
        """About its first `size` bytes."""
        if self.path.suffix != ".jsonl":
            return self.read()
        with self.path.open("rb") as file:
            return read_bytes(file.read(size))

    def opening(self) -> Opening | None:
        """None: nobody asked anything in it, so it is not a real session."""
        size = _FIRST_HEAD_BYTES
        while True:
            history = self._readable_head(size)
            kinds = [occurrence.kind for occurrence in history.occurrences]
            # An envelope may follow the request, but comes before the reply.
            if size >= self.size or "user" in kinds[:-1]:
                break
            size *= 4
        if "user" not in kinds:
            return None
        request = history.occurrences[kinds.index("user")].text
        handed = [envelope for envelope in history.received if self.id not in envelope.session_ids]
        if not handed:
            return Opening(request, None, ())
        return Opening(request, "intact" if handed[0].intact else "altered", handed[0].session_ids)

    def _readable_head(self, size: int) -> History:
        try:
            return self.head(size)
        except (Refusal, OSError):
            return History([])
