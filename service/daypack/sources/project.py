"""What "this project" means."""

import os
from functools import lru_cache
from pathlib import Path


class Project:
    """The git work tree around a folder, or else that folder alone."""

    def __init__(self, folder: str | Path = ".") -> None:
        self.root = _root(str(Path(folder).absolute()))

    def holds(self, folder: object) -> bool:
        """`folder` is where a session says that it ran."""
        return isinstance(folder, str) and folder.startswith("/") and "\0" not in folder and _root(folder) == self.root


@lru_cache(maxsize=1024)
def _root(name: str) -> Path:
    folder = Path(os.path.realpath(name))
    # A home folder that is kept in git does not make one project of everything below it.
    around = (parent for parent in (folder, *folder.parents) if parent != Path.home().resolve())
    return next((parent for parent in around if os.path.lexists(parent / ".git")), folder)
