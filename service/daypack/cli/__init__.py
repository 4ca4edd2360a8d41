"""The `daypack` command. Only the subcommand that runs is imported, since a hook waits for start-up."""

import atexit
import gc
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from daypack.cli.output import refuse
from daypack_selectors.refusal import Refusal

# Each is a module of this package with a `command`: a function, or a `typer.Typer` for a group.
COMMANDS = (
    "pack",
    "show",
    "sessions",
    "resume",
    "install",
    "uninstall",
    "hook",
    "mcp",
    "serve",
    "push",
    "compare",
    "matrix",
)


def main() -> None:
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    # Reading a session makes millions of objects and no cycles, so collecting, at exit too, only costs time.
    gc.set_threshold(0 if named in (["pack"], ["show"], ["hook"]) else 100_000)
    atexit.register(gc.freeze)
    try:
        _app(named or COMMANDS)(prog_name="daypack")
    except Refusal as refusal:
        refuse(refusal, as_json="--json" in sys.argv)


def _app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        command = import_module(f"{__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"daypack {version('daypack')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Pack a coding agent's old session into a small verbatim envelope for the next one."""
