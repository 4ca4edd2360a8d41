"""Folders of files as bytes: reading, hashing and archiving them."""

import gzip
import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

from daypack_selectors.refusal import Refusal
from daypack_validators.sealing import seal, sha256

_MAX_FILE_BYTES = 64 * 2**20


def files_in(folder: Path) -> dict[str, bytes]:
    """By relative path. A link is not followed, and what cannot be read is named with its size."""
    paths = sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {
        bytes(path.relative_to(folder)).decode(errors="replace"): _content(path)
        for path in paths
        if "__pycache__" not in path.relative_to(folder).parts
    }


def _content(path: Path) -> bytes:
    if path.is_symlink():
        return b"link to " + bytes(path.readlink())
    size = path.stat().st_size
    try:
        return path.read_bytes() if size <= _MAX_FILE_BYTES else f"{size} bytes".encode()
    except OSError:
        return f"{size} bytes".encode()


def tree_sha256(files: Mapping[str, bytes]) -> str:
    return sha256(seal(files))


def archive(folders: Mapping[str, Path]) -> bytes:
    """The same bytes for the same files, whoever owns them and whenever they were written."""
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
        for name, folder in sorted(folders.items()):
            for path in sorted(folder.rglob("*")):
                inner = path.relative_to(folder)
                if path.is_symlink():
                    raise Refusal("invalid_plan", f"{path} is a symbolic link. A fixture holds only its own files.")
                if path.is_file() and "__pycache__" not in inner.parts:
                    if path.stat().st_size > _MAX_FILE_BYTES:
                        raise Refusal("too_large", f"{path} is over the limit of {_MAX_FILE_BYTES:,} bytes.")
                    member = tarfile.TarInfo(f"{name}/{inner.as_posix()}")
                    member.size, member.mode = path.stat().st_size, 0o755 if path.stat().st_mode & 0o100 else 0o644
                    tar.addfile(member, io.BytesIO(path.read_bytes()))
    return buffer.getvalue()
