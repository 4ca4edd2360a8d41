"""Where each agent keeps its settings and sessions, given the variables that move them."""

import os
from pathlib import Path

_SESSION_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "OPENCODE_DB",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
)


def moved_folders() -> dict[str, str]:
    """The variables that are set and that move sessions, or the bookmarks to them."""
    return {name: os.environ[name] for name in _SESSION_VARIABLES if os.environ.get(name)}


def claude_home() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_home() -> Path:
    return _folder("CODEX_HOME", Path.home() / ".codex")


def pi_home() -> Path:
    return _folder("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent")


def gemini_home() -> Path:
    return _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def opencode_home() -> Path:
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"


def opencode_database() -> Path:
    data = _folder("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    return data / (os.environ.get("OPENCODE_DB") or "opencode.db")


def daypack_state() -> Path:
    return _folder("XDG_STATE_HOME", Path.home() / ".local" / "state") / "daypack"


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
