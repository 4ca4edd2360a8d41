"""A run's folder. Nothing in it is rewritten: files are added whole, and logs are appended to."""

import fcntl
import io
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from daypack_validators.schema.manifest import Manifest, Slot
from daypack_validators.schema.records import Entry, Preflight, Reclassification, Record, Start
from daypack_validators.schema.seals import SEAL, as_file, is_sealed, read, sha256, write_sealed, write_synced
from daypack_validators.schema.trace import Trace

E = TypeVar("E", bound=Entry)

MANIFEST, INPUTS = "manifest.json", "inputs.tar.gz"
_LOGS: dict[type[Entry], str] = {
    Start: "started.jsonl",
    Preflight: "preflight.jsonl",
    Reclassification: "reclassified.jsonl",
}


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

    def append(self, entry: Entry) -> None:
        write_synced(self.path / _LOGS[type(entry)], f"{entry.model_dump_json()}\n".encode(), "ab")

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
