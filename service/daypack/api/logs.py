"""Logs as JSON Lines on standard error, with no history text in them."""

import json
import logging
import traceback
from datetime import UTC, datetime

_logger = logging.getLogger("daypack")


def log(event: str, *, error: BaseException | None = None, **fields: object) -> None:
    present = {name: value for name, value in fields.items() if value is not None}
    _logger.log(logging.ERROR if error else logging.INFO, event, exc_info=error, extra={"fields": present})


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        # An exception's message may quote a transcript, so only its type and its place are told.
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            line["stack"] = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
        return json.dumps(line)
