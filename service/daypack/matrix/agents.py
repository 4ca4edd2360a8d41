"""The coding agents, each started fresh in a sandbox whose only way out is the gate."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from pydantic import BaseModel, JsonValue, ValidationError

from daypack.matrix.gate import MAX_BODY_BYTES, Gate, settings_of
from daypack.matrix.serving import gate_server, running
from daypack.matrix.tools import Toolbox
from daypack_selectors.refusal import Refusal
from daypack_validators.manifest import Manifest
from daypack_validators.sandbox import PATH, PYTHON, Sandbox
from daypack_validators.trace import Conversation, ToolResult
from daypack_validators.workspace import Family

LAST_EVENT = "agent_settled"
_KEPT_EVENTS = ("session", "message_end", "tool_execution_end", LAST_EVENT)
_STDERR_BYTES = 8_192
_PI_SETTINGS = {
    "compaction": {"enabled": False},
    "retry": {"enabled": False, "provider": {"maxRetries": 0}},
    "enableInstallTelemetry": False,
}
_PI_FLAGS = ("--mode", "json", "-p", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files")


class Pi(NamedTuple):
    version: str
    node: Path
    modules: Path
    """The `node_modules` folder that holds pi and what it needs."""
    script: Path


def find_pi() -> Pi | None:
    """The `pi` and `node` on PATH. Runs neither."""
    pi, node = shutil.which("pi"), shutil.which("node")
    if pi is None or node is None:
        return None
    script = Path(pi).resolve()
    modules = [folder for folder in script.parents if folder.name == "node_modules"]
    packages = [folder / "package.json" for folder in script.parents if folder.name == "pi-coding-agent"]
    if not modules or not packages:
        return None
    return Pi(json.loads(packages[0].read_bytes())["version"], Path(node).resolve(), modules[-1], script)


class Event(BaseModel):
    """What the driver reads of a line of pi's JSON mode."""

    type: str
    toolCallId: str = ""
    isError: bool = False
    result: JsonValue = None


class _Launch(NamedTuple):
    settings: str
    """The file, under the home folder, that is to name the gate."""
    command: Sequence[str]


@dataclass
class Desk:
    """Where an agent works. Inside the sandbox every path is the same for every slot, since pi's prompt names them."""

    manifest: Manifest
    family: Family
    workspace: Path
    home: Path

    def work(self, gate: Gate, toolbox: Toolbox, *, carry_on: bool = False) -> None:
        """Run the agent on the gate's conversation until it ends or the deadline comes."""
        agent = self.manifest.plan.agent
        self.home.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="gate") as folder:
            socket = Path(folder, "socket")
            writable = {"/workspace": self.workspace, "/home/agent": self.home, "/run/gate": socket}
            read_only = {"/opt/daypack": Path(__file__).with_name("inside"), **self._pi_folders()}
            places = {name: name if self._isolated else str(path) for name, path in (writable | read_only).items()}
            launch = (
                self._pi(gate, toolbox, places, carry_on) if agent.kind == "pi" else self._one_request(gate, places)
            )
            python, home = [PYTHON, "-I", "-S", "-X", "utf8"], places["/home/agent"]
            relay = [*python, f"{places['/opt/daypack']}/relay.py", places["/run/gate"], f"{home}/{launch.settings}"]
            environment = {"HOME": home, "PATH": PATH, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
            sandbox = Sandbox(read_only, writable, environment, "/workspace", hidden=[self.family.folder])
            with running(gate_server(socket, gate, toolbox)):
                command = [*relay, *launch.command]
                self._run(sandbox.command(*command) if self._isolated else command, environment, gate)

    def transcript(self) -> bytes:
        """pi's own file of its session. Empty: it wrote none."""
        files = sorted(self.home.glob("sessions/*.jsonl"))
        own = [file for file in files if file.resolve().parent == self.home.resolve() / "sessions" and file.is_file()]
        return own[0].read_bytes() if own else b""

    @property
    def _isolated(self) -> bool:
        return self.manifest.plan.agent.isolation != "none"

    def _pi_folders(self) -> dict[str, Path]:
        if self.manifest.plan.agent.kind != "pi":
            return {}
        pi = require_pi(self.manifest)
        # Not node's whole prefix, which may be the user's home.
        folders = {"/opt/node/bin/node": pi.node, "/opt/node/lib": pi.node.parent.parent / "lib"}
        return {"/opt/pi/node_modules": pi.modules} | {name: path for name, path in folders.items() if path.exists()}

    def _pi(self, gate: Gate, toolbox: Toolbox, places: dict[str, str], carry_on: bool) -> _Launch:
        pi, model = require_pi(self.manifest), gate.model
        # As a sampling parameter, the output limit escapes pi's silent shrinking of it.
        sampling = {
            key: value for key, value in settings_of(model).items() if key in ("temperature", "seed", "max_tokens")
        }
        entry = {
            "id": model.name,
            "contextWindow": model.context_tokens,
            "maxTokens": model.output_tokens,
            "samplingParams": sampling,
            "compat": {"maxTokensField": "max_tokens", "supportsStore": False, "supportsDeveloperRole": False},
        }
        provider = {"baseUrl": "GATE_URL/v1", "api": "openai-completions", "apiKey": "none", "models": [entry]}
        self._put(".pi/agent/models.json", {"providers": {"gate": provider}})
        self._put(".pi/agent/settings.json", _PI_SETTINGS)
        self._put("tools.json", toolbox.definitions())
        script = f"{places['/opt/pi/node_modules']}/{pi.script.relative_to(pi.modules)}"
        command = [places["/opt/node/bin/node"], script, "--provider", "gate", "--model", model.name, *_PI_FLAGS]
        command += ["--tools", ",".join(gate.conversation.tools), "--session-dir", f"{places['/home/agent']}/sessions"]
        command += ["--extension", f"{places['/opt/daypack']}/history_tools.js"] if toolbox.names else []
        return _Launch(".pi/agent/models.json", [*command, *(["--continue"] if carry_on else [])])

    def _one_request(self, gate: Gate, places: dict[str, str]) -> _Launch:
        task = {"system": self.manifest.prompts.one_request, "editable": self.family.editable}
        self._put("settings.json", {"url": "GATE_URL/v1/chat/completions", "request": settings_of(gate.model), **task})
        script, settings = f"{places['/opt/daypack']}/one_request.py", f"{places['/home/agent']}/settings.json"
        return _Launch("settings.json", [PYTHON, "-I", "-S", "-X", "utf8", script, settings])

    def _put(self, name: str, value: Any) -> None:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.resolve() != self.home.resolve() / name:
            raise Refusal("agent_failed", f"The agent replaced its {name} with a link.")
        path.write_text(json.dumps(value))

    def _run(self, command: list[str], environment: dict[str, str], gate: Gate) -> None:
        conversation = gate.conversation
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            with subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                cwd=self.workspace,
                env=environment,
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(conversation.opening.encode(), timeout=gate.seconds_left)
                    conversation.exit_code = process.returncode
                except subprocess.TimeoutExpired:
                    conversation.timed_out = True
                finally:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - _STDERR_BYTES, 0))
            conversation.stderr = stderr.read().decode(errors="replace")
            _keep_events(stdout, conversation)


def require_pi(manifest: Manifest) -> Pi:
    pi, frozen = find_pi(), manifest.plan.agent.version
    if pi is None:
        install = f"npm install -g @earendil-works/pi-coding-agent{f'@{frozen}' if frozen else ''}"
        raise Refusal("agent_not_found", f"The plan needs pi and node on PATH: {install}")
    if pi.version != frozen:
        raise Refusal("agent_not_found", f"pi on PATH is {pi.version}; the plan was frozen with {frozen or 'no pi'}.")
    return pi


def _keep_events(stdout: IO[bytes], conversation: Conversation) -> None:
    for event, line in _events(stdout):
        if event.type in _KEPT_EVENTS:
            conversation.events.append(line)
        if event.type == "tool_execution_end":
            rejected = any(sign in str(event.result) for sign in ("Validation failed for tool", "Invalid arguments"))
            result = ToolResult(call_id=event.toolCallId, status="invalid" if rejected else "error")
            conversation.tool_results.append(result if event.isError else result.model_copy(update={"status": "ok"}))


def _events(stdout: IO[bytes]) -> Iterator[tuple[Event, str]]:
    stdout.seek(0)
    while line := stdout.readline(MAX_BODY_BYTES):
        # Through `json`, which takes the lone surrogates that pi writes when it cuts a string.
        with suppress(ValueError, ValidationError, RecursionError):
            yield Event.model_validate(json.loads(line)), line.decode(errors="replace").rstrip("\n")
