"""What an agent did with its tools, from the replies that the gate saw and the results that the agent reported."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from daypack_validators.schema.records import Behaviour, SessionRecord, ToolUse
from daypack_validators.schema.seals import sha256
from daypack_validators.schema.trace import Conversation, Trace
from daypack_validators.schema.wire import ToolCall

_WRITES = ("edit", "write")
_SHELL_READ = re.compile(r"\s*(?:cd \S+ *&& *)?(?:cat|head|tail|less|nl|grep|rg|sed -n) [^>]*")


def tool_uses_of(conversation: Conversation) -> Iterator[ToolUse]:
    results = list(conversation.tool_results)
    for number, exchange in enumerate(conversation.exchanges, 1):
        for call in exchange.reply.tool_calls:
            # Some servers use an id again in a later reply, so each result serves once.
            result = next((result for result in results if result.call_id == call.id), None)
            if result:
                results.remove(result)
            arguments = _arguments(call)
            use = ToolUse(
                call=number,
                name=call.name[:64],
                fingerprint=sha256(json.dumps([call.name, arguments or call.arguments], sort_keys=True))[:16],
                reads=call.name == "read" or bool(_SHELL_READ.fullmatch(str((arguments or {}).get("command")))),
                status=result.status if result else "not_run",
            )
            if call.name not in conversation.tools:
                yield use.model_copy(update={"status": "invented"})
            elif arguments is None and use.status != "ok":
                yield use.model_copy(update={"status": "invalid"})
            else:
                yield use


def _arguments(call: ToolCall) -> dict[str, object] | None:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def behaviour_of(sessions: Sequence[SessionRecord], trace: Trace) -> Behaviour:
    own = [session for session in sessions if session.purpose in ("task", "resume")]
    uses = [use for session in own for use in session.tool_uses]
    statuses = Counter(use.status for use in uses)
    # Checkpoints are counted wherever they are made, by a writer of notes too.
    checkpoints = [use for session in sessions for use in session.tool_uses if use.name == "checkpoint"]
    committed = sum(use.status == "ok" for use in checkpoints)
    first_write = next((number for number, use in enumerate(uses) if use.name in _WRITES), None)
    completed = bool(own) and own[-1].ending == "completed"
    return Behaviour(
        tool_calls=len(uses),
        tool_errors=statuses["error"],
        invalid_calls=statuses["invalid"],
        invented_calls=statuses["invented"],
        repeated_calls=sum(_repeats(session.tool_uses) for session in own),
        read_first=None if first_write is None else any(use.reads for use in uses[:first_write]),
        claimed_done=completed and bool(trace.conversations[-1].exchanges[-1].reply.text.strip()),
        checkpoints_attempted=len(checkpoints),
        checkpoints_rejected=len(checkpoints) - committed,
        checkpoints_committed=committed,
        checkpoint_only_requests=sum(map(_checkpoint_only_requests, sessions)),
        repeated_after_handoff=_repeated_work(*own) if len(own) == 2 else None,
    )


def _repeats(uses: Sequence[ToolUse]) -> int:
    """Running the tests again after an edit is work, and making the same edit again is not."""
    writes: set[str] = set()
    others: set[str] = set()
    repeats = 0
    for use in uses:
        seen = writes if use.name in _WRITES else others
        repeats += use.fingerprint in seen
        if use.name in _WRITES and use.status == "ok" and use.fingerprint not in writes:
            others.clear()
        seen.add(use.fingerprint)
    return repeats


def _checkpoint_only_requests(session: SessionRecord) -> int:
    requests = {use.call for use in session.tool_uses}
    return len(requests - {use.call for use in session.tool_uses if use.name != "checkpoint"})


def _repeated_work(first: SessionRecord, resumed: SessionRecord) -> int:
    done = {use.fingerprint for use in first.tool_uses if use.name != "checkpoint"}
    return sum(use.fingerprint in done for use in resumed.tool_uses)
