"""`daypack show`."""

from typing import Annotated

from daypack.cli import options
from daypack.cli.output import say, write, write_json
from daypack.cli.parameters import Argument, Option
from daypack.cli.sources import load_sources
from daypack.cli.summary import problems
from daypack_selectors.search.refs import shown


def command(
    source: Annotated[str | None, Argument(help="As for pack. Default: this project's latest session.")] = None,
    refs: Annotated[list[str] | None, Argument(metavar="[REF]...", help="Default: every occurrence.")] = None,
    no_mask: options.NoMask = False,
    as_json: Annotated[bool, Option("--json", help='Write one {"ref","kind","text"} a line.')] = False,
) -> None:
    """Print a session's occurrences, whole."""
    history = load_sources([source] if source else [], refs or [])
    for occurrence in shown(history, refs or None, mask=not no_mask):
        if as_json:
            write_json({"ref": occurrence.ref, "kind": occurrence.kind, "text": occurrence.text})
        else:
            write(f"--- {occurrence.ref} {occurrence.kind}\n{occurrence.text}\n")
    for reading in history.readings:
        for problem in problems(reading):
            say(problem)
