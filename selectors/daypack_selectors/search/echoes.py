"""Earlier searches and reads, with their results: they would match every query that is asked twice."""

import re

from daypack_selectors.history import History

_TOOLS = ("search_history", "read_history", "list_sessions")
_COMMAND = re.compile(r"\S+ (?:\w+: )?daypack (?:search|show) ")


def echoes(history: History) -> set[int]:
    """Their positions."""
    calls = {
        item.call_id
        for item in history.occurrences
        if item.tool and item.call_id and (item.tool.endswith(_TOOLS) or _COMMAND.match(item.text))
    }
    return {position for position, item in enumerate(history.occurrences) if item.call_id in calls}
