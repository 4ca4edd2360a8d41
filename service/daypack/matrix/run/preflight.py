"""What is checked before any slot is spent: code, isolation, agent, keys, selectors, the model, and the fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from daypack.matrix.gateway import chat
from daypack.matrix.gateway.gate import read_key
from daypack.matrix.gateway.history_tools import Toolbox
from daypack.matrix.plan.arms import packed
from daypack.matrix.plan.fixtures import history_of
from daypack.matrix.run.jobs import FrozenRun, open_slot, require_same_code
from daypack.matrix.run.records import ending_of
from daypack.matrix.run.slot_run import SlotRun, as_text, batches
from daypack.matrix.sandbox.commands import require_pi
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence
from daypack_selectors.refusal import Refusal
from daypack_validators.sandbox import SandboxError, check_isolation
from daypack_validators.schema.manifest import Slot
from daypack_validators.schema.plan import PlanArm
from daypack_validators.schema.records import Preflight, Spend, spends_of, summed
from daypack_validators.schema.trace import Conversation

_FILLER = "Is the selector there? This line is only a probe. "
_PROBE_BUDGET = 1_024
_BYTES_A_TOKEN = 3
"""On the safe side, for a provider that reports no usage."""


def preflight(frozen: FrozenRun, slots: Sequence[Slot]) -> Preflight:
    """A job, so that it checks a machine on which the slots will run."""
    checks, manifest = _Checks(frozen), frozen.manifest
    agent = manifest.plan.agent
    checks.attempt("code", partial(require_same_code, manifest))
    if agent.kind != "answerer" and agent.isolation != "none":
        checks.attempt("isolation", _isolation)
    if agent.kind == "pi":
        checks.attempt("agent", partial(require_pi, agent))
    checks.keys({slot.arm for slot in slots})
    runnable = [slot for slot in slots if slot.arm not in checks.blocked]
    for slot in {slot.arm: slot for slot in runnable if manifest.plan.arms[slot.arm].selector}.values():
        if not checks.problems:
            checks.attempt(f"selector of {slot.arm}", partial(checks.selector, slot))
    if runnable and not checks.problems:
        checks.attempt("model and fit", partial(checks.longest, runnable))
    return Preflight(
        manifest_sha256=frozen.sha256,
        checked=tuple(checks.passed),
        problems=tuple(checks.problems),
        blocked=checks.blocked,
        spends=summed(checks.spends),
    )


def _isolation() -> None:
    try:
        check_isolation()
    except SandboxError as error:
        waiver = 'To run a model\'s code without it, the plan must say isolation = "none".'
        raise Refusal("preflight_failed", f"{error} {waiver}") from None


@dataclass
class _Checks:
    frozen: FrozenRun
    passed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    blocked: dict[str, str] = field(default_factory=dict)
    spends: list[Spend] = field(default_factory=list)

    def attempt(self, name: str, check: Callable[[], object]) -> None:
        try:
            check()
            self.passed.append(name)
        except Refusal as refusal:
            self.problems.append(refusal.detail)

    def keys(self, arms: set[str]) -> None:
        plan = self.frozen.manifest.plan
        for name in [] if self.frozen.manifest.rehearsal else sorted(arms):
            selector = plan.arms[name].selector
            for variable in (plan.model.key_env, selector.key_env if selector else None):
                try:
                    read_key(variable)
                except Refusal as refusal:
                    self.blocked[name] = f"{self.blocked.get(name, '')} {refusal.detail}".strip()

    def selector(self, slot: Slot) -> None:
        # More than the budget holds, or an additive arm would have no reason to ask.
        probe = History([Occurrence(str(n), "assistant", f"{_FILLER * 2}Part {n} of {n * 7}.") for n in range(1, 17)])
        with open_slot(self.frozen, slot) as slot_run:
            result = packed(probe, _FILLER, slot_run.arm.model_copy(update={"max_items": None}), _PROBE_BUDGET)
        self._count(Conversation(purpose="preflight", packed=result, prompt="", call_limit=0))
        if result.refusal:
            raise Refusal("preflight_failed", f"The selector of the arm {slot.arm} refused: {result.refusal}.")

    def longest(self, slots: Sequence[Slot]) -> None:
        """Send the longest first request down the whole path, with room for a few tokens of reply."""
        with open_slot(self.frozen, slots[0]) as slot_run:
            cells = {(slot.task, slot.arm): slot for slot in slots}.values()
            openings = [(opening, slot) for slot in cells for opening in _openings(slot_run, slot)]
        opening, slot = max(openings, key=lambda pair: len(pair[0].encode()))
        with open_slot(self.frozen, slot) as slot_run:
            conversation = _trial(slot_run, opening)
        self._count(conversation)
        first = next(iter(conversation.dispatched), None)
        if first is None or not first.answered:
            cause = (first and first.reply.error) or conversation.stderr
            status = f", status {first.status}" if first and first.status else ""
            detail = f"A trial request ended in {ending_of(conversation)}{status}: {cause.strip()[-400:] or 'no reply'}"
            raise Refusal("preflight_failed", detail)
        model = self.frozen.manifest.plan.model
        tokens = first.reply.tokens.input_tokens or len(first.request.encode()) // _BYTES_A_TOKEN
        if tokens + model.output_tokens > model.context_tokens:
            sizes = f"{tokens:,} tokens and {model.output_tokens:,} of output, in a context of {model.context_tokens:,}"
            raise Refusal("preflight_failed", f"The arm {slot.arm} does not fit on {slot.task}: {sizes}.")

    def _count(self, conversation: Conversation) -> None:
        self.spends += spends_of(conversation, self.frozen.manifest.plan.model.name)


def _openings(slot_run: SlotRun, slot: Slot) -> Iterator[str]:
    """The slot's first messages. An envelope that would cost a request is replaced by `recent`'s, of the same size."""
    plan, task = slot_run.manifest.plan, slot_run.manifest.tasks[slot.task]
    arm, history = plan.arms[slot.arm], history_of(task, slot_run.scratch / "inputs" / task.folder)
    local = PlanArm(pack="recent") if arm.selector or arm.writes else arm
    yield f"{packed(history, task.prompt, local, plan.budget).envelope}\n{task.prompt}".strip()
    if arm.writes:
        yield from map(as_text, [history] if arm.writes == "summary" else batches(history, plan.limits.batch_turns))


def _trial(slot_run: SlotRun, opening: str) -> Conversation:
    toolbox = Toolbox(slot_run.arm.tools, History([]), [])
    gate = slot_run.gate("preflight", None, opening.strip(), (*slot_run.manifest.plan.agent.tools, *toolbox.names), 1)
    if slot_run.manifest.plan.asks_questions:
        gate.ask(chat.opening(gate, slot_run.manifest.prompts.answer), toolbox.definitions())
    else:
        slot_run.sandboxed().work(gate, toolbox)
    return gate.conversation
