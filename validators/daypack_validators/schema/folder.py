"""A run's folder. Nothing is rewritten: logs are appended to, and files are added whole, sealed with their hashes."""

import fcntl
import hashlib
import io
import os
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from daypack_validators.schema.manifest import Manifest, Slot
from daypack_validators.schema.records import LogEntry, Preflight, Reclassification, Record, Start
from daypack_validators.schema.trace import Trace

E = TypeVar("E", bound=LogEntry)

MANIFEST, INPUTS = "manifest.json", "inputs.tar.gz"
_LOGS: dict[type[LogEntry], str] = {
    Start: "started.jsonl",
    Preflight: "preflight.jsonl",
    Reclassification: "reclassified.jsonl",
}
M = TypeVar("M", bound=BaseModel)

SEAL = "SHA256SUMS"


class RunError(Exception):
    def __init__(
        self, reason: Literal["invalid_records", "manifest_changed", "not_found", "run_locked"], detail: str
    ) -> None:
        self.reason = reason
        super().__init__(detail)


class RunFolder:
    def __init__(self, path: Path) -> None:
        """Raises `RunError` unless `path` holds the manifest that was frozen there."""
        self.path = path
        if not (path / MANIFEST).is_file():
            raise RunError("invalid_records", f"{path} has no {MANIFEST}. `daypack matrix freeze` writes one.")
        self.sha256 = sha256((path / MANIFEST).read_bytes())
        if not is_sealed(path, MANIFEST, INPUTS):
            changed = f"{MANIFEST}, {INPUTS} or {SEAL} in {path} changed after the plan was frozen."
            raise RunError("manifest_changed", f"{changed} Restore it, or freeze again into a new folder.")
        if {start.manifest_sha256 for start in self.log(Start)} - {self.sha256}:
            raise RunError("manifest_changed", f"{path / _LOGS[Start]} has slots that began under another manifest.")
        manifest = read(path / MANIFEST, Manifest)
        if manifest is None:
            raise RunError("invalid_records", f"{path / MANIFEST} is not a manifest that this release can read.")
        self.manifest = manifest
        self.inputs = (path / INPUTS).read_bytes()

    @contextmanager
    def locked(self, *, shared: bool = False) -> Iterator[None]:
        """The system lets go when the process ends, however it ends, so there is no stale lock to clear."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise RunError("run_locked", f"Another process is at work in {self.path}. Wait for it.") from None
            yield
        finally:
            os.close(descriptor)

    def slot_path(self, slot: Slot) -> Path:
        return self.path / "slots" / slot.id

    def ended_slot(self, name: str) -> Slot:
        slot = next((slot for slot in self.manifest.slots if slot.id == name), None)
        if slot is None or not self.slot_path(slot).exists():
            example = self.manifest.slots[0].id
            raise RunError(
                "not_found", f"No slot {name[:100]!r} has ended in this run. Slots are named like {example}."
            )
        return slot

    def record(self, slot: Slot) -> Record | None:
        return read(self.slot_path(slot) / "record.json", Record)

    def trace(self, slot: Slot) -> Trace | None:
        return read(self.slot_path(slot) / "trace.json", Trace)

    def add(self, record: Record, trace: Trace) -> None:
        write_sealed(self.slot_path(record.slot), {"record.json": as_file(record), "trace.json": as_file(trace)})

    def append(self, entry: LogEntry) -> None:
        _write_synced(self.path / _LOGS[type(entry)], f"{entry.model_dump_json()}\n".encode(), "ab")

    def log(self, model: type[E]) -> list[E]:
        path = self.path / _LOGS[model]
        lines = path.read_bytes().splitlines() if path.exists() else []
        try:
            return [model.model_validate_json(line) for line in lines if line.strip()]
        except ValidationError as error:
            fault = error.errors()[0]
            raise RunError("invalid_records", f"{path} has a line that is not allowed: {fault['msg']}.") from None


def archived(inputs: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(inputs)) as archive:
        return {member.name: file.read() for member in archive if (file := archive.extractfile(member))}


def unpack(inputs: bytes, folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(inputs)) as archive:
        for member in archive:
            path, file = folder / member.name, archive.extractfile(member)
            if file is None or not path.resolve().is_relative_to(folder.resolve()):
                raise RunError("invalid_records", f"{INPUTS} holds something other than the files of fixtures.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.read())
            path.chmod(member.mode & 0o755)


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
        _write_synced(folder / name, data, "xb")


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


def _write_synced(path: Path, data: bytes, mode: Literal["xb", "ab"]) -> None:
    with path.open(mode) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
