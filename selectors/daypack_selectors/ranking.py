"""What an arm is, and what it tells the packer."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.occurrence import Origin
from daypack_selectors.outcomes import Omission
from daypack_selectors.room import Citation, Room


class Candidate(NamedTuple):
    position: int
    why: str
    """A few words for `--explain`."""
    score: float | None = None
    requires: tuple[int, ...] = ()
    """Delivered only together with these, and with what they require: a rule with its correction."""
    core: bool = False
    """A rule, a correction or the current state: not for an external selector to overrule."""
    citation: Citation | None = None
    """Point to it, and do not deliver it whole. A later candidate for the same position replaces it if that fits."""
    essential: bool = False
    """The last request or one of the last actions: the least that any envelope should hold."""


class Ranking(NamedTuple):
    candidates: Sequence[Candidate]
    """Best first."""
    excluded: Mapping[int, Omission] = MappingProxyType({})
    rest: Omission = "no_match"
    """Why a position that is in neither of the above is left out."""
    pointers: Sequence[int] = ()
    """Occurrences to name if they are not delivered. They are given their room first."""
    max_items: int | None = None
    """The arm's own cap, beside the caller's."""
    unbounded: bool = False
    """Exempt from the budget, and reasoning is delivered too."""
    verdict: Literal["no_history", "insufficient"] | None = None
    """A selector's reason for wanting nothing."""
    remark: str = ""
    """A fixed sentence for the notice. Never history text."""
    stopped: Origin | None = None
    """When and where the session stopped, for the notice."""
    gaps: int = 0
    """How many of the longest runs of omitted occurrences to mark."""
    excerpts_suffice: bool = False
    """Write an envelope even if it holds only excerpts. Otherwise nothing selected means zero bytes."""


class Arm(Protocol):
    """Ranks a history for a task. The packer decides what fits."""

    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking: ...
