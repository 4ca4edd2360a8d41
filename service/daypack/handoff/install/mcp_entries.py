"""The two ways to tell an agent of the MCP server."""

import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daypack.handoff.install.settings import Place, refusing_unreadable
from daypack_selectors.refusal import Refusal

SERVER = "daypack"
"""The MCP server's name in every agent."""

_AGENT_SECONDS = 120


@dataclass(frozen=True)
class ServerEntry:
    """The MCP server, written into the agent's settings."""

    servers: Place
    entry: dict[str, Any]

    def places(self) -> list[Place]:
        self.servers.value()
        return self.servers.with_parents()

    def install(self) -> str:
        changed = self.servers.put((self.servers.value() or {}) | {SERVER: self.entry})
        return (
            f"{'wrote the MCP server to' if changed else 'the MCP server is already in'} {self.servers.settings.path}"
        )

    def remove(self, was_installed: bool) -> str | None:
        servers = self.servers.value() or {}
        if servers.pop(SERVER, None) is None:
            return None
        self.servers.put(servers)
        return f"removed the MCP server from {self.servers.settings.path}"


@dataclass(frozen=True)
class ServerCommand:
    """The MCP server, registered by the agent's own `mcp add`."""

    add: Sequence[str]
    """The command, up to the server's own."""
    server: Sequence[str]
    delete: Sequence[str]
    servers: Place | Path
    """Where the agent lists its servers: in JSON settings, or in a TOML file."""

    def places(self) -> list[Place]:
        # An agent may reset a file that it cannot parse, so it is not let near one.
        self._registered()
        return self.servers.with_parents() if isinstance(self.servers, Place) else []

    def install(self) -> str:
        registered = self._registered()
        if registered == list(self.server):
            return "the MCP server is already registered"
        add = [*self.add, *self.server]
        if not shutil.which(add[0]):
            return f"{add[0]} is not on the PATH, so the MCP server is not registered; later, run: {shlex.join(add)}"
        if registered:
            _run(self.delete)
        _run(add)
        return f"registered the MCP server with `{add[0]} mcp add`"

    def remove(self, was_installed: bool) -> str | None:
        registered = self._registered()
        if not shutil.which(self.delete[0]):
            later = f"{self.delete[0]} is not on the PATH; to remove the MCP server, run: {shlex.join(self.delete)}"
            return later if registered else None
        if not registered and not was_installed:
            return None
        _run(self.delete, check=bool(registered))
        return f"removed the MCP server with `{self.delete[0]} mcp remove`"

    def _registered(self) -> list[Any] | None:
        if isinstance(self.servers, Place):
            servers = self.servers.value()
        else:
            with refusing_unreadable(self.servers):
                text = self.servers.read_text(encoding="utf-8-sig") if self.servers.exists() else ""
                servers = tomllib.loads(text).get("mcp_servers")
        entry = servers.get(SERVER) if isinstance(servers, dict) else None
        return [entry.get("command"), *(entry.get("args") or ())] if isinstance(entry, dict) else None


def _run(command: Sequence[str], *, check: bool = True) -> None:
    try:
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_AGENT_SECONDS, check=check)
    except subprocess.CalledProcessError as error:
        said = (error.stderr or error.stdout).decode(errors="replace").strip()[-500:]
        raise Refusal("agent_failed", f"`{shlex.join(command)}` failed: {said}") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal("agent_failed", f"`{shlex.join(command)}` failed: {error}") from None
