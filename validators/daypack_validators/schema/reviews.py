"""Blinded scores and cited explanations: what reviewers may reply, and how it is stored."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError, field_validator

from daypack_validators.schema.folder import RunError, RunFolder, is_sealed, read
from daypack_validators.schema.manifest import Task
from daypack_validators.schema.trace import Conversation, Trace

M = TypeVar("M", bound=BaseModel)

Score = Literal[0, 1, 2, "UNKNOWN"]
KEY, REVIEW = "key.json", "review.json"


class Key(BaseModel, frozen=True):
    version: Literal[1] = 1
    slots: dict[str, str]
    """By the random id under which the slot's answer is reviewed."""


class Review(BaseModel, frozen=True):
    """One request to a reviewer or to the auditor."""

    version: Literal[1] = 1
    model: str
    conversation: Conversation

    def parsed(self, model: type[M]) -> M | None:
        text = self.conversation.exchanges[-1].reply.text
        try:
            return model.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError:
            return None

    @property
    def score(self) -> Score:
        """A reply that is no score counts as UNKNOWN, never as 0."""
        scored = self.parsed(_Scored)
        return scored.score if scored and self.conversation.exchanges[-1].answered else "UNKNOWN"


class _Scored(BaseModel):
    score: Score

    @field_validator("score", mode="before")
    @classmethod
    def _as_written(cls, score: object) -> object:
        return int(str(score)) if str(score).isdecimal() else str(score).upper()


class CitedFinding(BaseModel, frozen=True):
    finding: Literal["supported", "not_delivered", "lost_in_notes", "delivered_but_missed", "invented"]
    history_refs: list[str]
    note_ids: list[str]
    explanation: str = ""


def citation_faults(review: Review, task: Task, trace: Trace) -> Iterator[str]:
    """Why the auditor's reply is rejected, if it is."""
    citation = review.parsed(CitedFinding)
    if citation is None:
        yield "the reply is not a citation"
        return
    refs, notes = set(task.refs), {note.id for note in trace.notes}
    for ref in citation.history_refs:
        if ref not in refs:
            yield "a note is cited as history" if ref in notes else "a history ref is not from before the cut"
    for note in citation.note_ids:
        if note not in notes:
            yield "a history ref is cited as a note" if note in refs else "a note id is not in the trace"
    if task.evidence and not citation.history_refs and not citation.note_ids:
        yield "nothing is cited"


class ReviewFolder:
    """The blinded scores, the key to them and the unblinded citations, each in a folder of its own."""

    def __init__(self, run: RunFolder) -> None:
        self.key_path = run.path / "review-key"
        self._root = run.path

    def key(self) -> Key | None:
        key = read(self.key_path / KEY, Key)
        if self.key_path.exists() and not (key and is_sealed(self.key_path, KEY)):
            raise RunError("invalid_records", f"The key in {self.key_path} changed after it was written.")
        return key

    def score_path(self, blind_id: str, reviewer: int) -> Path:
        return self._root / "review" / f"{blind_id}.{reviewer + 1}"

    def citation_path(self, slot_id: str) -> Path:
        return self._root / "citations" / slot_id

    @staticmethod
    def read(path: Path) -> Review | None:
        """None: there is none, or it changed after it was written."""
        return read(path / REVIEW, Review) if is_sealed(path, REVIEW) else None
