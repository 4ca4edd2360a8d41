"""The whole command line, with its help and its error messages."""

from collections.abc import Callable, Iterable
from importlib import import_module
from inspect import signature
from typing import Annotated, Any, get_args

import typer

from daypack.cli.output import write_version
from daypack.cli.parameters import Argument, Option


def app_of(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        command = import_module(f"{__package__}.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(_for_typer(command))
    return app


def _for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """The command with Typer's declarations in place of those of `parameters`."""

    def run(**values: Any) -> None:
        command(**values)

    declared = signature(command)
    parameters = [each.replace(annotation=_translated(each.annotation)) for each in declared.parameters.values()]
    run.__dict__["__signature__"] = declared.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run


def _translated(annotation: Any) -> Any:
    kind, how = get_args(annotation)
    if not isinstance(how, Option):
        return annotation
    declare: Callable[..., Any] = typer.Argument if isinstance(how, Argument) else typer.Option
    return Annotated[kind, declare(*how.flags, **how.settings)]


def _print_version(asked: bool) -> None:
    if asked:
        write_version()
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Pack a coding agent's old session into a small verbatim envelope for the next one."""
