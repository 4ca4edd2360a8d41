"""How a command declares its parameters, and the reading of a plain command line.

Importing Typer takes as long as packing a session, and a hook waits for it. So a command line that is plainly right
is read here, and Typer gets the rest: help, mistakes, and any form that is not known here.
"""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_args


class Option:
    """Takes the arguments of `typer.Option`."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags, self.settings = flags, settings


class Argument(Option):
    """Takes the arguments of `typer.Argument`."""


def plain_values(command: Callable[..., None], words: list[str]) -> dict[str, Any] | None:
    """The values that `words` give the command's parameters. None: Typer must read them."""
    parameters = inspect.signature(command).parameters
    declared = {name: get_args(parameter.annotation) for name, parameter in parameters.items()}
    if any(
        type(how) not in (Option, Argument) or how.settings.keys() - {"help", "metavar"} for _, how in declared.values()
    ):
        return None
    values: dict[str, Any] = {}
    try:
        for name, word in _assigned(declared, iter(words)):
            kind = declared[name][0]
            if _is(kind, list[str]):
                values.setdefault(name, []).append(word)
            else:
                values[name] = next(convert for convert in (bool, int, Path, str) if _is(kind, convert))(word)
    except (LookupError, ValueError, RuntimeError, StopIteration):
        return None
    complete = all(name in values or parameter.default is not parameter.empty for name, parameter in parameters.items())
    return values if complete else None


def _assigned(declared: dict[str, tuple[Any, ...]], words: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each value with its parameter's name. Raises on a word that has no place, and on a missing value."""
    by_flag = {flag: name for name, (_, how) in declared.items() for flag in how.flags}
    arguments = [name for name, (_, how) in declared.items() if isinstance(how, Argument)]
    for word in words:
        if word == "-" or not word.startswith("-"):
            yield arguments[0] if _is(declared[arguments[0]][0], list[str]) else arguments.pop(0), word
        else:
            name = by_flag[word]
            yield name, word if declared[name][0] is bool else next(words)


def _is(annotation: Any, kind: Any) -> bool:
    return annotation in (kind, kind | None)
