"""`daypack mcp`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from daypack.sources.project import Project


def command(
    project: Annotated[
        Path, typer.Option("--project", exists=True, file_okay=False, help="Serve this project's sessions.")
    ] = Path(),
    session: Annotated[
        str | None, typer.Option("--session", help="The id of the session that a ref without a label belongs to.")
    ] = None,
) -> None:
    """Serve search_history, read_history, list_sessions and checkpoint to an agent, over standard input and output."""
    # A thread waits for input, and no exception can end it. The index needs no clean-up.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    from daypack.handoff.history_tools import HistoryTools
    from daypack.handoff.mcp_server import serve

    serve(HistoryTools(Project(project), session))
