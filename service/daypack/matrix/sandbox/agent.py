"""Runs a coding agent on a workspace, in a sandbox whose only way out is the gate."""

import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import BaseModel, JsonValue

from daypack.matrix.gateway.gate import MAX_BODY_BYTES, Gate
from daypack.matrix.gateway.history_tools import Toolbox
from daypack.matrix.gateway.servers import serving_gate
from daypack.matrix.sandbox.launchers import BARE_PYTHON, HOME, SCRIPTS, SandboxLaunch, one_request, require_pi
from daypack_validators.sandbox import Sandbox, run_limited
from daypack_validators.schema.manifest import Manifest
from daypack_validators.schema.trace import Conversation, ToolResult, ToolStatus
from daypack_validators.workspace import Family

_STDERR_BYTES = 8_192
_WORKSPACE, _SOCKET = "/workspace", "/run/gate"


@dataclass
class SandboxedAgent:
    manifest: Manifest
    family: Family
    workspace: Path
    home: Path

    def work(self, gate: Gate, toolbox: Toolbox, *, same_session: bool = False) -> None:
        """Run the agent on the gate's conversation until it ends or the deadline comes."""
        agent = self.manifest.plan.agent
        if agent.kind == "pi":
            launch = require_pi(agent).launch(gate.model, gate.conversation.tools, toolbox.definitions(), same_session)
        else:
            launch = one_request(gate.model, self.manifest.prompts.one_request, self.family.editable)
        self.home.mkdir(exist_ok=True)
        # A folder of its own, since a socket's path must be short.
        with tempfile.TemporaryDirectory(prefix="gate") as folder:
            socket = Path(folder, "socket")
            with serving_gate(socket, gate, toolbox):
                _run(self._command(launch, socket), self.workspace, gate)

    def transcript(self) -> bytes:
        """pi's session file, or nothing if it wrote none. A link is not followed out of the sessions folder."""
        files = sorted(self.home.glob("sessions/*.jsonl"))
        own = [file for file in files if file.resolve().parent == self.home.resolve() / "sessions" and file.is_file()]
        return own[0].read_bytes() if own else b""

    def _command(self, launch: SandboxLaunch, socket: Path) -> list[str]:
        relayed = [*BARE_PYTHON, f"{SCRIPTS}/relay.py", _SOCKET, HOME, json.dumps(launch.files), *launch.command]
        read_only = {SCRIPTS: Path(__file__).with_name("inside"), **launch.programs}
        writable = {_WORKSPACE: self.workspace, HOME: self.home, _SOCKET: socket}
        if self.manifest.plan.agent.isolation == "none":
            return [_outside(argument, read_only | writable) for argument in relayed]
        return Sandbox(read_only, writable, directory=_WORKSPACE, hidden=[self.family.folder]).command(*relayed)


def _outside(argument: str, mounts: Mapping[str, Path]) -> str:
    """The argument for a run without a sandbox: a path inside becomes the path on this machine."""
    for inside, path in mounts.items():
        if f"{argument}/".startswith(f"{inside}/"):
            return f"{path}{argument.removeprefix(inside)}"
    return argument


def _run(command: list[str], directory: Path, gate: Gate) -> None:
    conversation = gate.conversation
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        opening = conversation.opening.encode()
        conversation.exit_code = run_limited(command, opening, directory, gate.seconds_left, stdout, stderr)
        conversation.timed_out |= conversation.exit_code is None
        stderr.seek(max(stderr.seek(0, os.SEEK_END) - _STDERR_BYTES, 0))
        conversation.stderr = stderr.read().decode(errors="replace")
        _keep_events(stdout, conversation)


LAST_EVENT = "agent_settled"
_KEPT_EVENTS = ("session", "message_end", "tool_execution_end", LAST_EVENT)


class _Event(BaseModel):
    """What the driver reads of a line of pi's JSON mode."""

    type: str
    toolCallId: str = ""
    isError: bool = False
    result: JsonValue = None


def _keep_events(stdout: IO[bytes], conversation: Conversation) -> None:
    stdout.seek(0)
    while line := stdout.readline(MAX_BODY_BYTES):
        try:
            # Through `json`, which takes the lone surrogates that pi writes when it cuts a string.
            event = _Event.model_validate(json.loads(line))
        except (ValueError, RecursionError):
            continue
        if event.type in _KEPT_EVENTS:
            conversation.events.append(line.decode(errors="replace").rstrip("\n"))
        if event.type == "tool_execution_end":
            rejected = any(sign in str(event.result) for sign in ("Validation failed for tool", "Invalid arguments:"))
            status: ToolStatus = "ok" if not event.isError else "invalid" if rejected else "error"
            conversation.tool_results.append(ToolResult(call_id=event.toolCallId, status=status))
