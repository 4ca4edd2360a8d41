"""Every tunable number of `auto`. Sizes are in characters, and a share is a part of the envelope's room."""

from collections.abc import Mapping
from types import MappingProxyType

from daypack_selectors.arms.auto.weights import WEIGHTS


class Parameters:
    """Worth is on the scale where the work in hand is worth 1 in all.

    `Parameters(passage=300)` changes one. This is no dataclass, since making one so large would slow every start.
    """

    def __init__(self, **changes: object) -> None:
        if unknown := changes.keys() - Parameters.__annotations__.keys():
            raise TypeError(f"auto has no parameter {min(unknown)}.")
        vars(self).update(changes)

    weights: Mapping[str, float] = MappingProxyType(WEIGHTS)
    """By signal. A piece's part of the work in hand goes with exp(sum of weight * signal)."""

    # How much is weighed. This bounds the work, however long the session.
    window: int = 1500
    """The newest occurrences. Further back, only the user's messages, notes and the latest summary are weighed."""
    user_text: int = 120_000
    talk_text: int = 90_000
    tool_text: int = 45_000
    piece_overhead: int = 40
    """Counted for each piece, against the three limits above."""
    fresh_steps: int = 12
    """So near the end, every call is weighed, and more of each result."""
    documents: int = 4
    """How many of the latest reports, and of the latest instructions, are weighed."""
    sessions: int = 4
    """How many sessions that are packed side by side each keep their present."""

    # How texts are cut.
    whole_text: int = 500
    """A message up to this size is never cut."""
    passage: int = 400
    tool_passage: int = 200
    passages: int = 16
    """The most that are weighed of one message or document: mostly its first, and a quarter its last."""
    fresh_passages: int = 6
    """The same for a call or result near the end."""
    command_passages: int = 2
    """The same for an older command, task or question, beyond its opening."""
    opening: int = 100
    """So much of a document or a reply says what it is."""
    short_answer: int = 200
    """A message up to this size comes with the question before it."""
    terse: int = 2
    """A message of no more terms leans on the one before it."""

    # What comes first.
    last_actions: int = 3
    request_share: float = 0.75
    """For the last request, and for the proposal that a "yes" answers."""
    message_share: float = 0.5
    """For the assistant's last message, the latest note, and the typed parts of a request that is too large."""
    progress_share: float = 0.12
    """For each of: one of the last actions, the to-do list, the last test or build, the last commit."""
    outcome: int = 70
    """About what is quoted of such an outcome when a later one, or the turn's reply, says more."""
    files_share: float = 0.03
    pointers_share: float = 0.09
    rules_room: float = 0.2
    """For short rules. All of the above but unreported actions leave it free, if there are that many."""
    bytes_per_gap: int = 3500
    """One gap is marked for so much room."""
    gaps: int = 8

    # The work in hand.
    tool_distance: int = 40
    """A message pushes what came before it back by its size, and a call or a result by this."""
    recurring: int = 3
    """A term in so many pieces is a subject of the session."""

    # What keeps its worth.
    rule: float = 0.02
    """A message that surely states a rule or takes one back."""
    sure: float = 0.5
    """From this probability on, a sentence counts as a rule or a retraction."""
    habit: int = 10
    """Wording that the user repeats in more messages than this is a habit of speech."""

    # What corrects what.
    rare: int = 4
    """A term in at most this many of the user's messages names a subject."""
    common: int = 40
    restated: float = 0.4
    """The overlap in terms from which a later message says an earlier one again, perhaps differently."""
    rule_touched: float = 0.15
    """The part of a rule's terms that a short later message must share, to be delivered with it."""
    corrections: int = 3
    """The most that one piece brings, and that one retraction takes back."""
    tries: int = 40
    """So many calls after a failed one are searched for its fix."""
    retried: float = 0.35
    """The overlap in terms from which a later command is another try at a failed one."""

    answered_requests: int = 3
    """So many requests before the last come with the opening of their reply, lest they look pending."""

    # Lookup.
    lookup: float = 30
    """What the task's matches are worth together, when one of them holds all of its terms."""
    lookup_sharpness: float = 2
    """A match's part of that grows with this power of its score."""
    lookup_at_work: float = 0.1
    """It is halved when this part of the session is tool calls, and falls with the power below."""
    lookup_decline: float = 5
    matches: int = 40
    neighbours: Mapping[int, float] = MappingProxyType({1: 0.5, 2: 0.35, -1: 0.35, -2: 0.25})
    """The part of a message's match that passes to the messages after and before it."""
    searched_terms: int = 24
    """How many of the task's rarest terms are looked for in what is not weighed."""
    searched_bytes: int = 16_000_000

    # Filling.
    filler: int = 150
    """Narration up to this size that only says what comes next, or that the agent still waits, is worth nothing."""
    polls: int = 3
    """A call that is made so often is a way of waiting."""
    repeat_slack: float = 0.3
    """So many terms of a piece count as new, even if it has none or a chosen piece holds them all."""
    whole_slack: int = 20
    """An occurrence is delivered whole if that costs at most so many bytes more than its excerpts."""
    sized: int = 4000
    """An excerpt's marker gives the size of an occurrence that is larger."""
    same_wording: int = 4
    """A result is divided by this power of how many chosen ones differ from it only in numbers."""
    core_words: float = 0.25
    """The share in which the user's words, rules or not, are safe from an external selector."""


SHIPPED = Parameters()
