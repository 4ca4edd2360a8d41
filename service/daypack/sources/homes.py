"""Folders that an environment variable can move."""

import os
from pathlib import Path


def daypack_state() -> Path:
    return folder_from("XDG_STATE_HOME", Path.home() / ".local" / "state") / "daypack"


def daypack_cache() -> Path | None:
    """None: the user turned caching off."""
    if os.environ.get("DAYPACK_CACHE", "").lower() in ("off", "0", "false", "no"):
        return None
    return cache_folder()


def cache_folder() -> Path:
    return folder_from("XDG_CACHE_HOME", Path.home() / ".cache") / "daypack"


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
