"""Recording a source session with the real agent, to serve as a profile's history."""

from collections.abc import Callable, Sequence

from daypack.matrix.gateway.gate import read_key
from daypack.matrix.gateway.history_tools import Toolbox
from daypack.matrix.run.records import ending_of
from daypack.matrix.run.slot_run import FrozenRun, open_slot
from daypack_selectors.refusal import Refusal
from daypack_validators.schema.manifest import Manifest
from daypack_validators.schema.trace import VALID_OUTCOMES


def capture(manifest: Manifest, inputs: bytes, prompts: Sequence[str], say: Callable[[str], None]) -> bytes:
    """pi's own session file, after it took each prompt in turn in the workspace of the plan's first task."""
    plan = manifest.plan
    if plan.agent.kind != "pi":
        raise Refusal("invalid_plan", "A session is captured with pi, and the plan names another agent.")
    if not all(prompt.strip() for prompt in prompts):
        raise Refusal("invalid_request", "A prompt is empty.")
    slot = next(slot for slot in manifest.slots if slot.task == next(iter(manifest.tasks)))
    with open_slot(FrozenRun(manifest, "", inputs), slot) as slot_run:
        read_key(slot_run.manifest.plan.model.key_env)
        sandboxed = slot_run.sandboxed()
        for number, prompt in enumerate(prompts, 1):
            gate = slot_run.gate("task", None, prompt.strip(), plan.agent.tools, plan.limits.model_calls)
            sandboxed.work(gate, Toolbox(), same_session=number > 1)
            if (ending := ending_of(gate.conversation)) not in VALID_OUTCOMES:
                errors = [exchange.reply.error for exchange in gate.conversation.exchanges if exchange.reply.error]
                cause = (errors[-1] if errors else gate.conversation.stderr)[-400:]
                raise Refusal("agent_failed", f"Prompt {number} ended in {ending}. {cause}".strip())
            say(f"{'rehearsal ' if manifest.rehearsal else ''}prompt {number} of {len(prompts)}: {ending}")
        return sandboxed.transcript()
