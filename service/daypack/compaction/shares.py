"""How a budget is shared between the envelope, the newest messages, and room to grow."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from daypack.compaction.conversation import Message

LEAST_ENVELOPE = 400

_FILL = 0.75
"""A list that was filled to the brim would be rewritten on every turn."""
_ENVELOPE_SHARE = 0.7
_AMPLE_ENVELOPE = 32_768
"""A larger envelope meets few more needs, so past this size its share falls, to no less than a quarter."""


class Shares(NamedTuple):
    """In bytes, beside the system messages."""

    budget: int
    target: int
    envelope: int
    """What the envelope gets, unless the newest messages need more or leave more."""

    @classmethod
    def of(cls, budget: int, target: int | None) -> "Shares":
        target = int(budget * _FILL) if target is None else target
        envelope = min(int(target * _ENVELOPE_SHARE), max(_AMPLE_ENVELOPE, target // 4))
        return cls(budget, target, max(envelope, LEAST_ENVELOPE))

    @property
    def most_kept(self) -> int:
        """What messages may take if the provider wants them kept."""
        return self.budget - max(self.envelope // 2, LEAST_ENVELOPE)

    def cut(self, messages: Sequence[Message], sizes: Mapping[int, int]) -> int:
        """Where the kept messages start. `sizes` holds the cuts that fit, newest first, with what each would keep."""
        usual, stretched = self.target - self.envelope, self.target - self.envelope * 3 // 4
        # The envelope is a user's message, so the model's should come next. Some providers insist on that.
        replies = [
            cut for cut, size in sizes.items() if messages[cut].speaker == "assistant" and size <= self.most_kept
        ]
        if not replies:
            return next(iter(sizes))
        chosen = min((cut for cut in replies if sizes[cut] <= usual), default=replies[0])
        request = next((cut for cut in sizes if messages[cut].speaker == "user"), -1)
        within_reach = [cut for cut in replies if sizes[cut] <= stretched]
        if chosen < request:
            return chosen
        if whole_turn := [cut for cut in within_reach if cut < request]:
            return whole_turn[0]
        # In the middle of a turn, a model that thinks expects the kept part of that turn to open with its reasoning.
        thinking = [cut for cut in within_reach if messages[cut].reasons]
        return min((cut for cut in thinking if cut >= chosen), default=next(iter(thinking), chosen))

    def for_envelope(self, kept: int, request: int) -> int:
        """`request` is the size of the user's last message, if the envelope must quote it."""
        # What an envelope leaves out is gone for good, so a large last step or request takes the room to grow first.
        wanted = max(self.target - kept, self.envelope * 3 // 4, LEAST_ENVELOPE)
        with_request = request + max(self.envelope // 3, LEAST_ENVELOPE)
        most = self.budget - kept
        return min(max(wanted, with_request) if with_request <= most else wanted, most)
