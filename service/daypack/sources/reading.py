"""From a transcript's bytes to its history. The format is recognised from the content."""

import io
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from daypack.sources.formats.claude_code import ClaudeCode
from daypack.sources.formats.codex import Codex
from daypack.sources.formats.codex_links import with_earlier_files
from daypack.sources.formats.gemini import Gemini
from daypack.sources.formats.messages import MessageList
from daypack.sources.formats.opencode import Opencode
from daypack.sources.formats.pi import Pi
from daypack.sources.formats.reader import MALFORMED, Reader
from daypack.sources.formats.records import Header, records_in
from daypack.sources.formats.transcript import Transcript
from daypack.sources.limits import check_size, too_deep
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal

_READERS: tuple[type[Reader], ...] = (ClaudeCode, Codex, Pi, Gemini, Opencode, MessageList)
_EXPECTED = "a Claude Code, Codex, pi, Gemini CLI or opencode session, or an OpenAI or Anthropic message list"
_RECORDS_TO_RECOGNISE = 1000
_SQLITE = b"SQLite format 3\0"
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def read_file(path: Path, session_id: str | None = None) -> History:
    """Read a session file, and the earlier files that it links to. `session_id` picks one from a database."""
    try:
        if _is_database(path):
            from daypack.sources.formats.opencode_database import records_in_database

            return _read(records_in_database(path, session_id))
        return _read(with_earlier_files(path, _records_in_file))
    except (FileNotFoundError, NotADirectoryError):
        raise Refusal("source_not_found", f"There is no file {path}.") from None
    except IsADirectoryError:
        raise Refusal("source_unreadable", f"{path} is a directory. Name a session file in it.") from None
    except OSError as error:
        raise Refusal("source_unreadable", f"{path} cannot be read: {error.strerror}.") from None


def read_stream(stream: IO[bytes]) -> History:
    """Read a transcript in any text format from a binary stream, such as standard input. Opens no file."""
    return _read(records_in(stream))


def read_bytes(data: bytes) -> History:
    """Read a transcript in any text format. Opens no file."""
    check_size(len(data))
    return read_stream(io.BytesIO(data))


def read_messages(messages: list[Any]) -> History:
    """Read a parsed OpenAI or Anthropic message list."""
    return _read(iter(messages))


def _is_database(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _records_in_file(path: Path) -> Generator[Any, None, None]:
    check_size(path.stat().st_size)
    with path.open("rb") as file:
        if not file.peek().startswith(_ZSTANDARD):
            yield from records_in(file)
            return
        import zstandard

        try:
            yield from records_in(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
        except zstandard.ZstdError as error:
            raise Refusal("source_unreadable", f"{path} cannot be decompressed: {error}.") from None


def _read(records: Iterator[Any]) -> History:
    reader_type, opening = _recognise(records)
    transcript = Transcript()
    reader = reader_type(transcript)
    try:
        malformed = _feed(reader, chain(opening, records))
        reader.finish()
    except RecursionError:
        raise too_deep() from None
    history = transcript.history(reader.name)
    [reading] = history.readings
    if not (history.occurrences or history.received or reading.skipped) and (malformed or reading.unknown_records):
        raise Refusal("unrecognised_format", f"The source looks like {reader.name}, but no record in it can be read.")
    return history


def _recognise(records: Iterator[Any]) -> tuple[type[Reader], list[Any]]:
    """The reader of the first record that has one, and the records up to that one."""
    opening = []
    for record in islice(records, _RECORDS_TO_RECOGNISE):
        opening.append(record)
        for reader in _READERS if isinstance(record, dict) else ():
            if reader.recognises(record):
                return reader, opening
    if all(isinstance(record, Header) for record in opening):
        raise Refusal("unrecognised_format", f"The source is empty. Daypack reads {_EXPECTED}.")
    if not any(isinstance(record, dict) for record in opening):
        raise Refusal("unrecognised_format", f"The source holds no JSON objects. Daypack reads {_EXPECTED}.")
    raise Refusal("unrecognised_format", f"The source is JSON, but not {_EXPECTED}.")


def _feed(reader: Reader, records: Iterable[Any]) -> int:
    """Returns how many records were JSON objects of the wrong shape."""
    transcript, malformed = reader.out, 0
    for record in records:
        if not isinstance(record, dict):
            transcript.unreadable += 1
            continue
        transcript.begin(transcript.number + (not isinstance(record, Header)))
        try:
            reader.take(record)
        except MALFORMED:
            malformed += 1
    transcript.unreadable += malformed
    return malformed
