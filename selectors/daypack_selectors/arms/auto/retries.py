"""Finds the later call that mended a failed one."""

from bisect import bisect

from daypack_selectors.arms.auto.calls import COMMANDS, Action
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.history import History
from daypack_selectors.search.terms import term_set


class Retries:
    def __init__(self, history: History, outline: Outline, parameters: Parameters) -> None:
        self._calls, self._parameters, self._terms = outline.calls, parameters, history.memo(term_set)
        self._worked = sorted(outline.result_of.keys() - outline.failures)

    def fix_of(self, failed: int) -> int | None:
        """The next try at a failed call that worked."""
        if failed not in self._calls:
            return None
        start = bisect(self._worked, failed)
        later = self._worked[start : start + self._parameters.tries]
        return next((p for p in later if self._tries_again(self._calls[p], self._calls[failed])), None)

    def _tries_again(self, later: Action, failed: Action) -> bool:
        if failed.purpose not in COMMANDS or later.purpose not in COMMANDS:
            return failed == later and bool(failed.target)
        size = self._parameters.tool_passage
        mine, theirs = self._terms[failed.target[:size]], self._terms[later.target[:size]]
        return len(mine & theirs) >= self._parameters.retried * len(mine | theirs)
