"""What a format's reader is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from daypack.sources.formats.records import Record
from daypack.sources.formats.transcript import Transcript
from daypack_selectors.history import History

MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What a reader raises on a record of the wrong shape. Checking every field first would slow reading down."""


class Reader(ABC):
    name: ClassVar[str]

    def __init__(self, transcript: Transcript) -> None:
        self.out = transcript

    @abstractmethod
    def take(self, record: Record) -> None:
        """Write the next record's occurrences to the transcript."""

    def finish(self) -> None:  # noqa: B027
        """Settle what only the end of the file shows, such as which turns were rewound.

        It runs on a copy each time that a growing file is read: it may write to `out`, and must leave all
        that `take` relies on as it is.
        """

    def history(self) -> History:
        return self.out.history(self.name)
