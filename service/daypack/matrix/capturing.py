"""Recording a source session with the real agent, to serve as a profile's history."""

from collections.abc import Callable, Sequence

from daypack.matrix.jobs import Frozen, open_bench
from daypack.matrix.recording import ending_of
from daypack.matrix.selecting import key_in
from daypack.matrix.tools import Toolbox
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal
from daypack_validators.manifest import Manifest
from daypack_validators.trace import RESULTS


def capture(manifest: Manifest, inputs: bytes, prompts: Sequence[str], say: Callable[[str], None]) -> bytes:
    """pi's own session file, after it took each prompt in turn in the workspace of the plan's first task."""
    plan = manifest.plan
    if plan.agent.kind != "pi":
        raise Refusal("invalid_plan", "A session is captured with pi, and the plan names another agent.")
    if not all(prompt.strip() for prompt in prompts):
        raise Refusal("invalid_request", "A prompt is empty.")
    slot = next(slot for slot in manifest.slots if slot.task == next(iter(manifest.tasks)))
    with open_bench(Frozen(manifest, "", inputs), slot) as bench:
        key_in(bench.manifest.plan.model.key_env)
        desk = bench.desk()
        for number, prompt in enumerate(prompts, 1):
            gate = bench.gate("task", None, prompt.strip(), plan.agent.tools, plan.limits.model_calls)
            desk.work(gate, Toolbox((), History([]), []), carry_on=number > 1)
            if (ending := ending_of(gate.conversation)) not in RESULTS:
                errors = [exchange.reply.error for exchange in gate.conversation.exchanges if exchange.reply.error]
                cause = (errors[-1] if errors else gate.conversation.stderr)[-400:]
                raise Refusal("agent_failed", f"Prompt {number} ended in {ending}. {cause}".strip())
            say(f"{'rehearsal ' if manifest.rehearsal else ''}prompt {number} of {len(prompts)}: {ending}")
        return desk.transcript()
