"""Whether one English rule turns down what another asks for."""

import re

from daypack_selectors.search.terms import terms

_REJECTION = re.compile(
    r"(?:(?P<replaced>\binstead of|\brather than|, not)|\b(?:never|not|no|stop|avoid|dont|\w+n['’]t)(?! forget))"
    r"\b(?P<subject>.*?)(?=[,;:!?]|\.(?:\s|$)|\b(?:and|but|any ?more|again)\b|$)",
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\b(?:without|unless|until|yet|for now|this time)\b", re.IGNORECASE)


def negates(text: str) -> bool:
    return _REJECTION.search(text) is not None


def contradicts(earlier: str, later: str) -> bool:
    return _rejects(later, earlier) or _rejects(earlier, later)


def _rejects(text: str, other: str) -> bool:
    asked_for = set(terms(_REJECTION.sub(" ", other)))
    for rejection in _REJECTION.finditer(text):
        subject = set(terms(rejection["subject"]))
        # "Don't commit" is too little to end every rule about commits, but "instead of npm" is enough.
        is_definite = len(subject) >= (1 if rejection["replaced"] else 2) and not _CONDITION.search(rejection[0])
        if is_definite and subject <= asked_for:
            return True
    return False
