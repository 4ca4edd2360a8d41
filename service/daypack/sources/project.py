"""What "this project" means."""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property
from pathlib import Path


class Project:
    """The git repository around a folder, with all its work trees, or else that folder alone."""

    def __init__(self, folder: str | Path = ".") -> None:
        self.root = _work_tree(Path(folder))
        """The work tree around the folder."""
        self._repository = _repository(self.root)
        self.key = composed(_main_tree(self._repository))
        """The same in each of its work trees."""
        self._places: dict[str, tuple[str, str]] = {}

    @cached_property
    def trees(self) -> tuple[Path, ...]:
        """Its work trees, this one first. One that was deleted stays until git prunes it."""
        linked = (_named_in(link) for link in sorted(self._repository.glob("worktrees/*/gitdir")))
        return tuple(dict.fromkeys([self.root, _main_tree(self._repository), *(git.parent for git in linked if git)]))

    def holds(self, folder: object) -> bool:
        """`folder` is where a session says that it ran."""
        tree, key = self._place(folder)
        return key == self.key or tree in self._tree_names

    def is_here(self, folder: object) -> bool:
        """`folder` is in this very work tree."""
        return self._place(folder)[0] == composed(self.root)

    @cached_property
    def _tree_names(self) -> frozenset[str]:
        return frozenset(composed(tree) for tree in self.trees if tree == self.root or not os.path.lexists(tree))

    def _place(self, folder: object) -> tuple[str, str]:
        """The work tree around a folder, and its project's key."""
        if not isinstance(folder, str) or not folder.startswith("/") or "\0" in folder:
            return "", ""
        if folder not in self._places:
            self._places[folder] = "", ""
            with suppress(ValueError):  # a name that the file system cannot encode
                # macOS takes both Unicode forms of a name for one, and an agent may record either.
                forms = (folder, *(unicodedata.normalize(form, folder) for form in ("NFC", "NFD")))
                other = Project(next(filter(os.path.lexists, forms), self._spelled_as_here(folder)))
                self._places[folder] = composed(other.root), other.key
        return self._places[folder]

    def _spelled_as_here(self, folder: str) -> str:
        root, name = composed(self.root), composed(folder)
        return f"{self.root}{name.removeprefix(root)}" if name.startswith(f"{root}/") else folder


def composed(path: str | Path) -> str:
    return unicodedata.normalize("NFC", str(path))


def _work_tree(folder: Path) -> Path:
    folder, home = Path(os.path.realpath(folder)), Path(os.path.realpath(Path.home()))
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
