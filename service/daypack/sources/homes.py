"""Folders that an environment variable can move."""

import os
from pathlib import Path


def daypack_state() -> Path:
    return folder_from("XDG_STATE_HOME", Path.home() / ".local" / "state") / "daypack"


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
