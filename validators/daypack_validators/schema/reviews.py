"""Blinded scores and cited explanations: what reviewers may reply."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, field_validator

from daypack_validators.schema.manifest import Task
from daypack_validators.schema.trace import Conversation, Trace
from daypack_validators.schema.wire import M, parsed

Score = Literal[0, 1, 2, "UNKNOWN"]


class ReviewKey(BaseModel, frozen=True):
    version: Literal[1] = 1
    slots: dict[str, str]
    """Each slot's id, by the random id under which its answer is reviewed."""


class Review(BaseModel, frozen=True):
    """One request to a reviewer or to the auditor."""

    version: Literal[1] = 1
    model: str
    conversation: Conversation

    def reply_as(self, model: type[M]) -> M | None:
        """The JSON object in the reply, whatever text surrounds it."""
        text = self.conversation.exchanges[-1].reply.text
        return parsed(model, text[text.find("{") : text.rfind("}") + 1])

    @property
    def score(self) -> Score:
        """A reply that is no score counts as UNKNOWN, never as 0."""
        scored = self.reply_as(_Scored)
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
    citation = review.reply_as(CitedFinding)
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
