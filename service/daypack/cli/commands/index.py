"""`daypack index`."""

from contextlib import suppress
from typing import Annotated

from daypack.cli.output import say, write
from daypack.cli.parameters import Option
from daypack.cli.sources import updated_index
from daypack.sources.homes import cache_folder, daypack_cache
from daypack_selectors.masking import outgoing
from daypack_selectors.refusal import Refusal


def command(
    everywhere: Annotated[bool, Option("--all", help="The index of every project, which search --all uses.")] = False,
    delete: Annotated[bool, Option("--delete", help="Delete the whole cache. Sessions and pins stay.")] = False,
) -> None:
    """Bring this project's search index up to date now, or delete the cache. Other commands update it as needed."""
    if delete:
        _delete()
    elif daypack_cache():
        _update(everywhere)
    else:
        say("the cache is off (DAYPACK_CACHE), so no index is kept")


def _update(everywhere: bool) -> None:
    index = updated_index(everywhere=everywhere)
    count = len(index.catalog.sessions)
    index.close()
    if not index.file:
        raise Refusal("store_unavailable", "The index was not saved. XDG_CACHE_HOME can name another folder.")
    place = outgoing(str(index.file.path), mask=False).text
    write(f"{count:,} session{'s' * (count != 1)}, {index.file.path.stat().st_size / 1e6:,.1f} MB in {place}\n")


def _delete() -> None:
    # By name, since the folder may be the one that holds the pins.
    folder = cache_folder()
    paths = [*folder.glob("index-*"), *folder.glob("headers-*")]
    for path in paths:
        path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
    say(f"deleted the cache in {folder}" if paths else f"there is no cache in {folder}")
