"""What "this project" means."""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import NamedTuple


class _Place(NamedTuple):
    held: bool = False
    here: bool = False


class Project:
    """The git repository around a folder, with all its work trees, or else that folder alone."""

    def __init__(self, folder: str | Path = ".") -> None:
        self.folder = Path(os.path.realpath(folder))
        self.root = _work_tree(self.folder)
        """The work tree around the folder."""
        self._repository = _repository(self.root)
        self.key = composed(_main_tree(self._repository))
        """The same in each of its work trees."""
        self._places: dict[str, _Place] = {}

    @cached_property
    def trees(self) -> tuple[Path, ...]:
        """Its work trees, this one first. One that was deleted stays until git prunes it."""
        linked = (_named_in(link) for link in sorted(self._repository.glob("worktrees/*/gitdir")))
        return tuple(dict.fromkeys([self.root, _main_tree(self._repository), *(git.parent for git in linked if git)]))

    def holds(self, folder: object) -> bool:
        """`folder` is where a session says that it ran."""
        return self._place(folder).held

    def is_here(self, folder: object) -> bool:
        """`folder` is in this very work tree."""
        return self._place(folder).here

    def _place(self, folder: object) -> _Place:
        if not isinstance(folder, str):
            return _Place()
        if folder not in self._places:
            try:
                self._places[folder] = self._located(folder) if folder.startswith("/") else _Place()
            except ValueError:  # a name that no file can have
                self._places[folder] = _Place()
        return self._places[folder]

    def _located(self, folder: str) -> _Place:
        # macOS takes both Unicode forms of a name for one, and an agent may record either.
        name = composed(os.path.realpath(folder))
        around = [tree for tree in self.trees if f"{name}/".startswith(f"{composed(tree).rstrip('/')}/")]
        if not around:
            return _Place()
        tree = max(around, key=lambda tree: len(tree.parts))
        if not os.path.lexists(tree):
            return _Place(held=True)
        # A folder inside one of its trees may be another repository.
        own = _work_tree(Path(f"{tree}{name.removeprefix(composed(tree))}"))
        return _Place(own == self.root or _repository(own) == self._repository, own == self.root)


def composed(path: str | PurePath) -> str:
    return unicodedata.normalize("NFC", str(path))


def _work_tree(folder: Path) -> Path:
    home = Path(os.path.realpath(Path.home()))
    # A home folder that is kept in git does not make one project of everything below it.
    around = (parent for parent in (folder, *folder.parents) if parent != home)
    return next((parent for parent in around if os.path.lexists(parent / ".git")), folder)


def _repository(tree: Path) -> Path:
    """The git folder that the tree shares with others. The link must hold both ways, or any folder could join."""
    git = tree / ".git"
    if (own := _named_in(git, "gitdir:")) and _named_in(own / "gitdir") == git:
        return _named_in(own / "commondir") or git
    # A bare repository may keep its work trees in the folder that points to it.
    return own if own and own.parent == tree else git


def _main_tree(repository: Path) -> Path:
    return repository.parent if repository.name.startswith(".") else repository


def _named_in(link: Path, prefix: str = "") -> Path | None:
    """The path in one of git's one-line files."""
    with suppress(OSError, ValueError):
        if link.is_file():
            return Path(os.path.realpath(link.parent / os.fsdecode(link.read_bytes()).removeprefix(prefix).strip()))
    return None
