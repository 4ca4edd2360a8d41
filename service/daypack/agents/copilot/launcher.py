"""Copilot CLI. It forgets a hook's text when a session is continued, so `resume` writes a one-message session."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from daypack.agents.copilot import AGENT
from daypack.agents.copilot.reader import HANDOVER_SOURCE
from daypack.handoff.launcher import SERVER, Handover, Launch, Launcher

_OTHER_SESSION = ("--continue", "--resume", "-r", "--session-id", "--connect")


class CopilotLauncher(Launcher):
    agent = AGENT
    headless_arguments = ("-p", "--prompt")

    def supplies_tools(self, arguments: Sequence[str]) -> bool:
        return True

    def launch(self, handover: Handover) -> Launch:
        handover.refuse(_OTHER_SESSION, "opens another session than the one that holds the envelope")
        arguments, files = [], {}
        if handover.envelope:
            session_id = str(uuid4())
            files[AGENT.home() / "session-state" / session_id / "events.jsonl"] = _session(
                session_id, handover.envelope
            )
            arguments.append(f"--resume={session_id}")
        if handover.server:
            servers = {"mcpServers": {SERVER: {**handover.server_entry(), "tools": ["*"]}}}
            arguments += [f"--additional-mcp-config={json.dumps(servers)}", f"--allow-tool={SERVER}"]
        if not handover.headless:
            arguments.append(f"--interactive={handover.task}")
        return Launch(
            "the first message of a new session",
            [*arguments, *self.without_bare_headless(handover.arguments)],
            stdin=handover.task if handover.headless else None,
            files=files,
        )


def _session(session_id: str, envelope: str) -> str:
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    start = {"sessionId": session_id, "version": 1, "producer": "daypack", "copilotVersion": "", "startTime": now}
    events = {
        "session.start": {**start, "context": {"cwd": str(Path.cwd())}},
        "user.message": {"content": envelope, "source": HANDOVER_SOURCE},
    }
    lines, parent = [], None
    for kind, data in events.items():
        event = {"type": kind, "data": data, "id": str(uuid4()), "timestamp": now, "parentId": parent}
        lines.append(json.dumps(event, separators=(",", ":")) + "\n")
        parent = event["id"]
    return "".join(lines)


LAUNCHER = CopilotLauncher()
