"""Demoting a slot after the fact, by an entry in a log."""

from typing import get_args

from daypack_selectors.masking import outgoing
from daypack_selectors.refusal import Refusal
from daypack_validators.schema.folder import RunFolder
from daypack_validators.schema.records import Demotion, Reclassification


def reclassify(run: RunFolder, slot_id: str, to: str, reason: str) -> None:
    slot = run.ended_slot(slot_id)
    if to not in get_args(Demotion):
        allowed = ", ".join(get_args(Demotion))
        raise Refusal("invalid_request", f"A run can be demoted ({allowed}), and never promoted to a pass.")
    if not reason.strip():
        raise Refusal("invalid_request", "A reclassification needs its reason.")
    entry = {"manifest_sha256": run.sha256, "slot": slot.id, "to": to, "reason": outgoing(reason.strip()).text}
    run.append(Reclassification.model_validate(entry))
