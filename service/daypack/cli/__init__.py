"""The `daypack` command. Only the subcommand that runs is imported, since a hook waits for start-up."""

import atexit
import gc
import os
import sys
from importlib import import_module
from types import FunctionType

_FILES = os.listdir(f"{__path__[0]}/commands")  # noqa: PTH208 - pathlib loads sooner once collecting is off.
COMMANDS = sorted(name[:-3] for name in _FILES if name.endswith(".py") and name[0].isalpha())


def run() -> None:
    """The whole process. Where an agent waits, it ends without taking the interpreter apart, which is a slow thing."""
    try:
        main()
    except SystemExit as stop:
        # Only a run with no thread and no database has nothing to clean up. All output is flushed as it is written.
        if (
            not stop.code
            and sys.argv[1:2] in (["pack"], ["hook"])
            and not {"threading", "sqlite3"} & sys.modules.keys()
        ):
            os._exit(0)
        raise


def main() -> None:
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    # Importing and reading make many objects and little garbage, so collecting, at exit too, only costs time.
    gc.set_threshold(0 if named in (["pack"], ["show"], ["hook"], ["rules"]) else 100_000)
    atexit.register(gc.freeze)
    from daypack.cli.output import discard, guard_streams, refuse, say, write_version

    guard_streams()
    if sys.argv[1:] == ["--version"]:
        write_version()
        sys.exit(0)
    from daypack_selectors.refusal import Refusal

    try:
        if named:
            _run_if_plain(import_module(f"{__name__}.commands.{named[0]}").command)
        from daypack.cli.app import app_of

        app_of(named or COMMANDS)(prog_name="daypack")
    except Refusal as refusal:
        refuse(refusal, as_json="--json" in sys.argv)
    except SystemExit:
        if named != ["hook"]:  # Even over a wrong option: an agent takes status 2 as an order to block the prompt.
            raise
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:  # Such as a working directory that was deleted, or help written to a full disk.
        say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        discard(sys.stdout)
        sys.exit(1)


def _run_if_plain(command: object) -> None:
    """Runs the command and exits as Typer would, unless the command line needs Typer."""
    from daypack.cli.parameters import plain_values

    if not isinstance(command, FunctionType) or (values := plain_values(command, sys.argv[2:])) is None:
        return
    command(**values)
    sys.exit(0)
