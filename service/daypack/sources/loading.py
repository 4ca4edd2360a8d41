"""From a source's name to its history."""

from os import PathLike
from pathlib import Path

from daypack.sources.reading import read_file
from daypack_selectors.history import History


def load(source: str | PathLike[str]) -> History:
    return read_file(Path(source))
