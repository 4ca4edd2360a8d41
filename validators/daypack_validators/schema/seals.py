"""Files that are written whole, with a seal that shows any later change."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)

SEAL = "SHA256SUMS"


def sha256(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def as_file(model: BaseModel) -> bytes:
    return f"{model.model_dump_json(indent=1)}\n".encode()


def seal(files: Mapping[str, bytes]) -> bytes:
    """In the format of `sha256sum`."""
    return "".join(f"{sha256(data)}  {name}\n" for name, data in files.items()).encode()


def write_sealed(folder: Path, files: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all, and never replaces one that holds anything."""
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    write_with_seal(draft, files)
    draft.rename(folder)


def write_with_seal(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in {**files, SEAL: seal(files)}.items():
        write_synced(folder / name, data, "xb")


def is_sealed(folder: Path, *names: str) -> bool:
    try:
        return (folder / SEAL).read_bytes() == seal({name: (folder / name).read_bytes() for name in names})
    except OSError:
        return False


def read(path: Path, model: type[M]) -> M | None:
    """None: the file is missing, or is not such a model."""
    try:
        return model.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def write_synced(path: Path, data: bytes, mode: Literal["xb", "ab"]) -> None:
    with path.open(mode) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
