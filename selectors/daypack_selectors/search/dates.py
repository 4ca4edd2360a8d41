"""The dates that bound a search."""

import re
import time
from datetime import date, datetime, timedelta

from daypack_selectors.refusal import Refusal

FORMS = "a date such as 2026-03-01, a time such as 2026-03-01T14:00, or an age such as 12h, 7d or 2w"
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def period(since: str | None, until: str | None) -> tuple[float | None, float | None]:
    """In seconds since 1970. A day is taken whole at either end, and in local time unless a zone is given."""
    start, end = _moment(since, 0) if since else None, _moment(until, 1) if until else None
    if start is not None and end is not None and start >= end:
        raise Refusal("invalid_request", f"The period from {since} until {until} ends before it starts.")
    return start, end


def _moment(text: str, days_later: int) -> float:
    text = text.strip()
    if age := re.fullmatch(r"([0-9]{1,5})([hdw])", text):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    try:
        if len(text) <= len("2026-03-01"):
            return datetime.combine(date.fromisoformat(text) + timedelta(days_later), datetime.min.time()).timestamp()
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise Refusal("invalid_request", f"{text[:40]!r} is not {FORMS}.") from None
