"""A request that repeats its `Idempotency-Key` gets the first answer, unless a quarantine has come between."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.responses import Response

from daypack.api.cache import Version
from daypack.api.call import Call
from daypack.api.problems import problem, receipt_of, respond
from daypack.api.selection import EnvelopeRequest, Source, load, select
from daypack.http_schema import Packed, StoredReceipt
from daypack.store import replays
from daypack.store.database import Database
from daypack.store.replays import Answer, ReplayKey
from daypack_selectors.envelope_parser import parse
from daypack_selectors.ledger import Ledger
from daypack_selectors.receipt import Receipt, with_ledger
from daypack_selectors.refusal import Refusal
from daypack_selectors.search.refs import shown

_WAIT_SECONDS = 60
_POLL_SECONDS = 0.05
_RENEW_SECONDS = replays.LEASE.total_seconds() / 5
_NEVER_ASKED = ("unreachable", "not_logged_in", "agent_not_found")
_WITHDRAWN = "The history was quarantined after the first answer under this key. Ask again with a new key."


def select_once(call: Call, request: EnvelopeRequest, stored: Version | None, key: ReplayKey, body: bytes) -> Response:
    database, digest = call.service.database, hashlib.sha256(body).hexdigest()
    hidden = stored.hidden if stored else frozenset()
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        with database.reading() as connection:
            first = replays.find(connection, key)
        if first is None:
            with database.writing() as connection:
                claimed = replays.claim(connection, key, digest, call.session_id, hidden)
            if claimed:
                with _renewing(database, key):
                    return respond(_first_answer(call, request, stored, key))
        elif first.request_sha256 != digest:
            raise Refusal("conflict", "This Idempotency-Key was used with another body.")
        elif first.answer:
            if hidden - first.quarantined:
                raise Refusal("quarantined", _WITHDRAWN)
            if request.history.sediment_session_id and first.answer.status == 200:
                _ask_sediment(call, request.history, Packed.model_validate_json(first.answer.body))
            return respond(first.answer, {"Idempotent-Replayed": "true"})
        time.sleep(_POLL_SECONDS)
    raise Refusal("conflict", "The first request with this Idempotency-Key has not been answered yet.")


@contextmanager
def _renewing(database: Database, key: ReplayKey) -> Iterator[None]:
    """Keep the claim alive, however long a selector takes."""
    answered = threading.Event()

    def renew() -> None:
        while not answered.wait(_RENEW_SECONDS):
            with suppress(Refusal), database.writing() as connection:
                replays.renew(connection, key)

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        yield
    finally:
        answered.set()


def _first_answer(call: Call, request: EnvelopeRequest, stored: Version | None, key: ReplayKey) -> Answer:
    try:
        return select(call, request, stored, key)
    except Exception as error:
        if isinstance(error, Refusal) and _may_have_paid(error):
            return _keep_refusal(call, error, key)
        with suppress(Refusal), call.service.database.writing() as connection:
            replays.release(connection, key)
        raise


def _keep_refusal(call: Call, refusal: Refusal, key: ReplayKey) -> Answer:
    with call.recording(refusal.receipt) as connection:
        answer = problem(refusal, call.record(connection, receipt_of(refusal)))
        replays.keep(connection, key, answer)
    return answer


def _may_have_paid(refusal: Refusal) -> bool:
    """Other refusals free the key, so that the same request can succeed once their cause has passed."""
    statuses = {exchange.status for exchange in refusal.receipt.ledger if exchange.usage is not None}
    return 200 in statuses or (None in statuses and refusal.reason not in _NEVER_ASKED)


def _ask_sediment(call: Call, source: Source, packed: Packed) -> None:
    """Sediment has a quarantine of its own, so it is asked whether it still gives what the envelope quotes."""
    if not packed.envelope:
        return
    history = load(source)
    spent = with_ledger(Receipt(outcome="refused"), Ledger(list(history.prefetch)))
    given = {occurrence.text for occurrence in shown(history)}
    quoted = parse(packed.envelope)
    excerpts = [excerpt for pointer in quoted.pointers for excerpt in pointer.excerpts]
    withheld = [excerpt for excerpt in excerpts if not any(excerpt in text for text in given)]
    if withheld or any(occurrence.text not in given for occurrence in quoted.occurrences):
        raise Refusal("quarantined", _WITHDRAWN, spent)
    with call.recording(spent) as connection:
        call.record(connection, StoredReceipt(**{**dict(spent), "outcome": "empty"}, replay_of=packed.receipt.id))
