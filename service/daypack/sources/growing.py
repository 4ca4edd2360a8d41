"""Reading a transcript as it grows, at the cost of what was added."""

import io
from contextlib import suppress
from itertools import islice

from daypack.sources.formats.records import parse_json, records_in, records_of_line
from daypack.sources.limits import check_size
from daypack.sources.transcripts import Parser, read_bytes
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal


class GrowingTranscript:
    """Takes a transcript's bytes in any pieces. It opens no file, and is for one thread at a time.

    JSON Lines are read once. Any other source, such as one JSON document, is kept and read again each time.
    After a refusal from `feed`, start a new one.
    """

    def __init__(self) -> None:
        self._size = 0
        self._unread = bytearray()
        """The unfinished last line, or all the bytes while there is no parser."""
        self._parser: Parser | None = None
        self._tried_at = 0
        self._taken = 0
        """How many whole records of the unfinished line the parser has had."""

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        check_size(self._size)
        self._unread += data
        if self._parser is None:
            if self._size >= 2 * self._tried_at:
                self._start()
        elif b"\n" in data:
            for line in io.BytesIO(self._whole_lines()):
                self._parser.take(islice(records_of_line(line), self._taken, None))
                self._taken = 0

    def history(self) -> History:
        """What `read_bytes` gives for all the bytes so far. Later calls leave it as it is."""
        if self._parser is None:
            return read_bytes(bytes(self._unread))
        records = list(records_of_line(bytes(self._unread)))
        whole = [record for record in records if record is not None]
        self._parser.take(whole[self._taken :])
        self._taken = len(whole)
        return self._parser.history(unreadable=len(records) - len(whole))

    def _start(self) -> None:
        """Go on line by line if the first line is whole JSON, and the lines so far tell the format."""
        if not (end := self._unread.rfind(b"\n") + 1):
            return
        self._tried_at = self._size
        lines = io.BytesIO(self._unread[:end])
        with suppress(ValueError, Refusal):
            parse_json(next((line for line in lines if line.strip()), b""))
            lines.seek(0)
            self._parser = Parser(records_in(lines, junk_limit=False))
            del self._unread[:end]

    def _whole_lines(self) -> bytearray:
        end = self._unread.rfind(b"\n") + 1
        lines = self._unread[:end]
        del self._unread[:end]
        return lines
