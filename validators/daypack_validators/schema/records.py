"""The one immutable record in which a slot ends, and a run's other entries. A record holds no history text."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from daypack_validators.schema.manifest import Slot
from daypack_validators.schema.plan import Purpose
from daypack_validators.schema.trace import RESULTS, Conversation, GateRefusal, Outcome
from daypack_validators.schema.wire import ChatUsage, Delivery

Validity = Literal["valid", "partial", "invalid"]
Role = Literal["agent", "writer", "selector", "preflight", "review"]
Demotion = Literal["assisted", "invalid", "failed"]

_ROLES: dict[Purpose, Role] = {
    "summary": "writer",
    "notes": "writer",
    "task": "agent",
    "resume": "agent",
    "preflight": "preflight",
    "review": "review",
    "citation": "review",
}


class Spend(BaseModel, frozen=True):
    """What one model used in one role."""

    role: Role
    model: str
    requests: int
    usage: ChatUsage
    """The sums of what was reported."""
    complete: bool
    """False: some input or output usage is unknown, so the sums are lower bounds."""


def summed(spends: Iterable[Spend]) -> tuple[Spend, ...]:
    """One entry for each role and model."""
    groups: dict[tuple[Role, str], list[Spend]] = {}
    for spend in spends:
        groups.setdefault((spend.role, spend.model), []).append(spend)
    return tuple(_sum(group) for _, group in sorted(groups.items()))


def _sum(spends: list[Spend]) -> Spend:
    counts = {name: [getattr(spend.usage, name) for spend in spends] for name in ChatUsage.model_fields}
    usage = ChatUsage(**{name: sum(filter(None, each)) for name, each in counts.items() if set(each) != {None}})
    totals = {"requests": sum(spend.requests for spend in spends), "complete": all(spend.complete for spend in spends)}
    return spends[0].model_copy(update={"usage": usage, **totals})


def spends_of(conversation: Conversation, model: str) -> Iterator[Spend]:
    """Each request that packing and the conversation dispatched, failed ones too."""
    ledger = conversation.packed.receipt.ledger if conversation.packed else []
    used: list[tuple[Role, str, ChatUsage]] = [("selector", e.model or e.peer, e.usage) for e in ledger if e.usage]
    used += [(_ROLES[conversation.purpose], model, exchange.reply.tokens) for exchange in conversation.dispatched]
    for role, name, usage in used:
        complete = None not in (usage.input_tokens, usage.output_tokens)
        yield Spend(role=role, model=name, requests=1, usage=usage, complete=complete)


class SelectionRecord(BaseModel, frozen=True):
    outcome: str
    refusal: str | None
    envelope_bytes: int
    envelope_sha256: str | None
    selected: int
    request_bytes: int
    """Sent to an outside selector."""
    seconds: float


class ModelCall(BaseModel, frozen=True):
    """One attempt at a model request."""

    refused: GateRefusal | None
    status: int | None
    model: str | None
    """As the provider named it."""
    finish_reason: str | None
    usage: ChatUsage
    request_bytes: int
    response_bytes: int
    seconds: float


class ToolUse(BaseModel, frozen=True):
    call: int
    """Which request of the session asked for it, from 1."""
    name: str
    fingerprint: str
    """The same for the same tool and arguments."""
    reads: bool
    """It shows a file: the read tool, or a shell command such as `cat`."""
    status: Literal["ok", "error", "invalid", "invented", "not_run"]


class SessionRecord(BaseModel, frozen=True):
    purpose: Purpose
    selection: SelectionRecord | None
    delivery: Delivery | None
    """How the first request carried the envelope and the prompt. None: it did not, or there was none."""
    ending: Outcome
    exit_code: int | None
    calls: tuple[ModelCall, ...]
    tool_uses: tuple[ToolUse, ...]


class Behaviour(BaseModel, frozen=True):
    """What the agent did in its own sessions. Of a writer's, only the checkpoints are counted."""

    tool_calls: int = 0
    tool_errors: int = 0
    invalid_calls: int = 0
    invented_calls: int = 0
    repeated_calls: int = 0
    """Identical to an earlier call of the session, with no change to a file in between."""
    read_first: bool | None = None
    """It read a file before it first changed one. None: it changed none with a tool."""
    claimed_done: bool = False
    """It ended its own turn, with a message."""
    checkpoints_attempted: int = 0
    checkpoints_rejected: int = 0
    checkpoints_committed: int = 0
    checkpoint_only_requests: int = 0
    repeated_after_handoff: int | None = None
    """Calls of the resumed session that the first had made. None: there was no handoff."""


class Record(BaseModel, frozen=True):
    version: Literal[1] = 1
    manifest_sha256: str
    slot: Slot
    rehearsal: bool
    outcome: Outcome
    gaps: tuple[str, ...] = ()
    """What the artifacts lack."""
    general_passed: bool | None = None
    """None: no workspace was judged."""
    historical_passed: bool | None = None
    evidence_delivered: bool | None = None
    """The agent's last session was sent all that the task depends on. None: the task depends on no history."""
    stale_delivered: bool | None = None
    sessions: tuple[SessionRecord, ...] = ()
    behaviour: Behaviour = Behaviour()
    spends: tuple[Spend, ...] = ()
    seconds: float | None = None
    worker: int | None = None
    """The id of the process that ran it."""

    @property
    def validity(self) -> Validity:
        return "partial" if self.gaps else "valid" if self.outcome in RESULTS else "invalid"


class LogEntry(BaseModel, frozen=True):
    """A line of one of a run's append-only logs."""

    version: Literal[1] = 1
    at: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    manifest_sha256: str


class Start(LogEntry, frozen=True):
    slot: str


class Preflight(LogEntry, frozen=True):
    checked: tuple[str, ...]
    problems: tuple[str, ...]
    blocked: dict[str, str]
    """Arms that cannot run until a key is set, each with the reason."""
    spends: tuple[Spend, ...]


class Reclassification(LogEntry, frozen=True):
    slot: str
    to: Demotion
    """`assisted`: a person helped. `invalid`: it tested the wrong thing. `failed`: its pass was wrong."""
    reason: str = Field(min_length=1)
