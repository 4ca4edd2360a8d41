"""SOURCE arguments."""

from collections.abc import Sequence
from datetime import datetime

from daypack.cli.output import say
from daypack.sources.aliases import with_aliases
from daypack.sources.catalog import Catalog
from daypack.sources.resolution import load_telling
from daypack.sources.session import LocalSession
from daypack_selectors.history import History


def load_sources(names: Sequence[str], refs: Sequence[str] = ()) -> History:
    """`refs` are about to be looked up, and may be labelled as an envelope of several sessions labels them."""
    history = load_telling(names, _say_which)
    return with_aliases(history, refs, Catalog()) if refs else history


def when(session: LocalSession) -> str:
    return f"{datetime.fromtimestamp(session.modified):%Y-%m-%d %H:%M}"


def _say_which(session: LocalSession) -> None:
    say(f"using this project's latest session: {session.id} ({session.agent}, {when(session)})")
