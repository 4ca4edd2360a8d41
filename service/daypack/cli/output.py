"""Standard output carries the result and nothing else; everything for people goes to standard error."""

import re
import sys
from contextlib import suppress
from typing import NoReturn

import orjson

from daypack_selectors.masking import outgoing
from daypack_selectors.refusal import Refusal

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write(text: str) -> None:
    """As UTF-8 with no newline translation, whatever the locale. A terminal is shown what it would obey."""
    if sys.stdout.isatty():
        text = _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text.replace("\r\n", "\n"))
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # The reader has had enough, and Typer exits quietly.
    except OSError as error:
        say(f"Cannot write to standard output: {error.strerror}.")
        with suppress(OSError):
            sys.stdout.close()  # Otherwise Python flushes, and fails, again at exit.
        sys.exit(1)


def write_json(value: object) -> None:
    write(orjson.dumps(value).decode() + "\n")


def say(message: str) -> None:
    if sys.stderr:  # When it is closed, `print` would write into the result.
        print(f"daypack: {_CONTROL.sub(' ', message)}", file=sys.stderr)


def preview(text: str, width: int, *, mask: bool = True) -> str:
    """The start of `text` on one line, with nothing in it that a terminal would obey."""
    line = " ".join(_CONTROL.sub(" ", outgoing(text[: width + 8192], mask=mask).text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def refuse(refusal: Refusal, *, as_json: bool) -> NoReturn:
    if as_json:
        write_json(refusal.as_json())
    say(str(refusal))
    sys.exit(1)
