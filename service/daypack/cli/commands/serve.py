"""`daypack serve`."""

from typing import Annotated

import typer

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8765


def command(
    host: Annotated[str, typer.Option(help="Beyond loopback, DAYPACK_ADMIN_TOKEN must be set.")] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
) -> None:
    """Run the HTTP service, with its OpenAPI page at /docs.

    It keeps sessions in a SQLite file in your data folder, or in the database at DAYPACK_DATABASE_URL.
    """
    from daypack.api.server import serve
    from daypack.api.settings import ServiceSettings

    serve(host, port, ServiceSettings.from_environment())
