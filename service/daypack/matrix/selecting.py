"""Packing for a plan's arm, with its frozen settings."""

import os
import time

from pydantic import ValidationError

from daypack_selectors.arms import arm_named
from daypack_selectors.arms.jev import Jev
from daypack_selectors.arms.jev_gated import JevGated
from daypack_selectors.arms.rerank import Rerank
from daypack_selectors.history import History
from daypack_selectors.outside.jev_api import JevSettings
from daypack_selectors.outside.rerank_api import RerankSettings
from daypack_selectors.packer import pack, pack_with
from daypack_selectors.ranking import Arm as Ranker
from daypack_selectors.refusal import Refusal
from daypack_validators.plan import Arm, Selector
from daypack_validators.trace import Packed, Receipt

_OUTSIDE = ("jev", "jev-gated", "rerank")
_READS_WRITING = {"summary": "summary", "notes": "recent", None: None}


def settled(name: str, arm: Arm, budget: int) -> Arm:
    """With what `daypack pack` would assume written out, so that the manifest fixes it."""
    packs = arm.pack or _READS_WRITING[arm.writes] or name
    arm_named(packs)
    pack(History([]), arm="none", budget=budget)
    if packs not in _OUTSIDE:
        if arm.selector:
            raise Refusal("invalid_plan", f"The arm {name} has selector settings, and {packs} asks no selector.")
        return arm.model_copy(update={"pack": packs})
    stated = arm.selector.model_dump(exclude_unset=True) if arm.selector else {}
    assumed: dict[str, object] = {}
    if "url" not in stated:
        settings = RerankSettings.from_environment() if packs == "rerank" else JevSettings.from_environment()
        assumed = settings.model_dump(exclude={"key"})
        assumed["key_env"] = settings.VARIABLES["key"] if settings.key else None
    if packs != "rerank":
        assumed["key_env"] = JevSettings.VARIABLES["key"]
    if packs == "jev-gated":
        assumed |= {"min_confidence": JevGated.min_confidence, "min_probability": JevGated.min_probability}
    return arm.model_copy(update={"pack": packs, "selector": Selector.model_validate(assumed | stated)})


def key_in(variable: str | None) -> str | None:
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        raise Refusal("missing_key", f"{variable} is not set.")
    if not (key.isascii() and key.isprintable()):
        raise Refusal("invalid_settings", f"{variable} is not valid: a key is printable ASCII.")
    return key


def packed(history: History, task: str, arm: Arm, budget: int) -> Packed:
    """A refusal is part of the result, with the receipt of what it cost."""
    started = time.monotonic()
    try:
        result = pack_with(history, task, str(arm.pack), _ranker(arm), budget, max_items=arm.max_items)
        envelope, receipt, refused = result.envelope, result.receipt, None
    except Refusal as refusal:
        envelope, receipt, refused = "", refusal.receipt, refusal.reason
    seconds = round(time.monotonic() - started, 3)
    kept = Receipt.model_validate(receipt.model_dump(mode="json"))
    return Packed(envelope=envelope, receipt=kept, refusal=refused, seconds=seconds)


def _ranker(arm: Arm) -> Ranker | None:
    if (selector := arm.selector) is None:
        return None
    key = key_in(selector.key_env)
    shared = {"url": selector.url, "model": selector.model, "timeout": selector.timeout, "key": key}
    try:
        if arm.pack == "rerank":
            return Rerank(RerankSettings.model_validate(shared | {"dialect": selector.dialect}))
        settings = JevSettings.model_validate(shared)
    except ValidationError as error:
        raise Refusal("invalid_settings", error.errors()[0]["msg"]) from None
    if arm.pack == "jev":
        return Jev(settings)
    thresholds = selector.model_dump(include={"min_confidence", "min_probability"})
    return JevGated(settings, **thresholds, max_items=arm.max_items or JevGated.max_items)
