"""Envelopes."""

from typing import Annotated

from fastapi import Body, Header, Response

from daypack.api import examples
from daypack.api.idempotency import select_once
from daypack.api.inputs import RawBody, ThisCall, new_router, require_reader
from daypack.api.problems import respond
from daypack.api.selection import EnvelopeRequest, authorise, select, waiting_place
from daypack.http_schema import PRINTABLE, Packed
from daypack.store.replays import ReplayKey
from daypack_selectors.refusal import Refusal

router = new_router("Envelopes", before_json=require_reader)


@router.post("/envelopes", response_model=Packed)
def pack_envelope(
    call: ThisCall,
    request: Annotated[EnvelopeRequest, Body(openapi_examples=examples.ENVELOPES)],
    body: RawBody,
    idempotency_key: Annotated[
        str | None, Header(pattern=PRINTABLE, description="Sent again with the same body, it gets the first answer.")
    ] = None,
) -> Response:
    """Pack whole occurrences of a history for a task. The envelope has the bytes that `daypack pack` writes.

    For a stored session, send `"history": {"session_id": "shop-1"}`.
    """
    try:
        stored = authorise(call, request)
        with waiting_place(call, request.arms, asks_sediment=bool(request.history.sediment_session_id)):
            if idempotency_key is None:
                return respond(select(call, request, stored))
            return select_once(call, request, stored, ReplayKey(call.caller.id, idempotency_key), body)
    except Refusal as refusal:
        if refusal.receipt.arm is None:
            asked = {"arm": request.arm, "budget_bytes": request.budget_bytes}
            refusal.receipt = refusal.receipt.model_copy(update=asked)
        raise
