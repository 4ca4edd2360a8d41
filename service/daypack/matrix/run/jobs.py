"""A slot as a self-contained job. A worker needs no shared disk, and reads keys from its own environment."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from daypack.matrix.gateway.rehearsal import ScriptedModel
from daypack.matrix.gateway.servers import Script, playing
from daypack.matrix.plan.freeze import this_code
from daypack.matrix.run.records import record_of
from daypack.matrix.run.slot_run import SlotRun
from daypack_selectors.refusal import Refusal
from daypack_validators.schema.folder import unpack
from daypack_validators.schema.manifest import Manifest, Slot
from daypack_validators.schema.plan import Model, PlanArm
from daypack_validators.schema.records import Record
from daypack_validators.schema.trace import Trace
from daypack_validators.workspace import load_family

# A selector's client insists on a key. This variable gives the scripted one something that is no secret.
_STAND_IN_KEY = "DAYPACK_REHEARSAL_KEY"


class FrozenRun(NamedTuple):
    """All that a worker needs of a run's folder: the manifest, its hash and the archive of fixtures."""

    manifest: Manifest
    sha256: str
    inputs: bytes


class FinishedSlot(NamedTuple):
    record: Record
    trace: Trace


def run_slot(frozen: FrozenRun, slot: Slot) -> FinishedSlot:
    """Always ends in a record: a fault of the driver's own is one more outcome."""
    with open_slot(frozen, slot) as slot_run:
        try:
            require_same_code(frozen.manifest)
            slot_run.run()
        except Exception as error:
            slot_run.trace.error = f"{type(error).__name__}: {error}"
    return finished(frozen, slot, slot_run)


def finished(frozen: FrozenRun, slot: Slot, slot_run: SlotRun) -> FinishedSlot:
    seconds = time.monotonic() - slot_run.started
    return FinishedSlot(record_of(frozen.manifest, frozen.sha256, slot, slot_run.trace, seconds), slot_run.trace)


def run_slot_once(frozen: FrozenRun, slot: Slot, claim: str) -> FinishedSlot:
    """For Dask, which starts a job again when its worker dies. The scheduler remembers the claim."""
    from distributed import Event

    claimed = Event(claim)  # type: ignore[no-untyped-call]
    if claimed.is_set():  # type: ignore[no-untyped-call]
        return interrupted(frozen, slot)
    claimed.set()  # type: ignore[no-untyped-call]
    return run_slot(frozen, slot)


def interrupted(frozen: FrozenRun, slot: Slot) -> FinishedSlot:
    record = Record(
        manifest_sha256=frozen.sha256,
        slot=slot,
        rehearsal=frozen.manifest.rehearsal,
        outcome="interrupted",
        gaps=("it was started, and nothing came back",),
    )
    return FinishedSlot(record, Trace())


def require_same_code(manifest: Manifest) -> None:
    if this_code() != manifest.code:
        detail = f"The plan was frozen with other code (Daypack {manifest.code.version}, {manifest.code.sha256[:12]})."
        raise Refusal("manifest_changed", f"{detail} Run it with that code, or freeze it again.")


@contextmanager
def open_slot(frozen: FrozenRun, slot: Slot, script: Script | None = None) -> Iterator[SlotRun]:
    """With `script`, or in a rehearsal, a loopback server stands in for the model and the selector."""
    manifest = frozen.manifest
    task, arm = manifest.tasks[slot.task], manifest.plan.arms[slot.arm]
    with tempfile.TemporaryDirectory(prefix="slot", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        unpack(frozen.inputs, scratch / "inputs")
        with ExitStack() as stack:
            if script or manifest.rehearsal:
                family = None if manifest.plan.asks_questions else load_family(scratch / "inputs" / task.folder)
                url = stack.enter_context(playing(script or ScriptedModel(manifest.prompts, task, family)))
                plan = manifest.plan.model_copy(update={"model": scripted_model(manifest.plan.model, url)})
                manifest, arm = manifest.model_copy(update={"plan": plan}), _scripted_arm(arm, url)
            yield SlotRun(manifest, task, arm, scratch)


def scripted_model(model: Model, url: str) -> Model:
    return model.model_copy(update={"base_url": url, "key_env": None})


def _scripted_arm(arm: PlanArm, url: str) -> PlanArm:
    if arm.selector is None:
        return arm
    os.environ[_STAND_IN_KEY] = "rehearsal"
    moved = {"url": f"{url}/{arm.pack}", "agent": None, "key_env": _STAND_IN_KEY}
    return arm.model_copy(update={"selector": arm.selector.model_copy(update=moved)})
