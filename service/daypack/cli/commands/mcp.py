"""`daypack mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from daypack.sources.project import Project


def command(
    project: Annotated[
        Path, typer.Option("--project", exists=True, file_okay=False, help="Serve this project's sessions.")
    ] = Path(),
) -> None:
    """Serve search_history, read_history and checkpoint to an agent, over standard input and output."""
    from daypack.handoff.mcp_server import serve

    serve(Project(project))
