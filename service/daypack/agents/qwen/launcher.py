"""Qwen Code. It expands `@path` in a prompt and escapes a hook's text, so `resume` writes a one-message session."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from daypack.agents.qwen import AGENT
from daypack.agents.qwen.discovery import chats_folder
from daypack.handoff.launcher import SERVER, Handover, Launch, Launcher

_OTHER_SESSION = ("--continue", "-c", "--resume", "-r", "--session-id")


class QwenLauncher(Launcher):
    agent = AGENT
    headless_arguments = ("-p", "--prompt")

    def supplies_tools(self, arguments: Sequence[str]) -> bool:
        # It takes only one --mcp-config.
        options = {argument.partition("=")[0] for argument in arguments}
        return options.isdisjoint({"--mcp-config", "--allowed-mcp-server-names", "--safe-mode"})

    def launch(self, handover: Handover) -> Launch:
        handover.refuse(_OTHER_SESSION, "opens another session than the one that holds the envelope")
        arguments, files = [], {}
        if handover.envelope:
            session_id = str(uuid4())
            files[chats_folder(Path.cwd()) / f"{session_id}.jsonl"] = _session(session_id, handover.envelope)
            arguments.append(f"--resume={session_id}")
        if handover.server:
            entry = {**handover.server_entry(), "trust": True, "alwaysLoadTools": True}
            arguments.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER: entry}})}")
        if not handover.headless:
            arguments.append(f"--prompt-interactive={handover.task}")
        return Launch(
            "the first message of a new session",
            [*arguments, *self.without_bare_headless(handover.arguments)],
            stdin=handover.task if handover.headless else None,
            files=files,
        )


def _session(session_id: str, envelope: str) -> str:
    record = {
        "uuid": str(uuid4()),
        "parentUuid": None,
        "sessionId": session_id,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "type": "user",
        "cwd": str(Path.cwd()),
        "version": "unknown",
        "message": {"role": "user", "parts": [{"text": envelope}]},
    }
    return json.dumps(record, separators=(",", ":")) + "\n"


LAUNCHER = QwenLauncher()
