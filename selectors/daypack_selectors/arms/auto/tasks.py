"""The to-do list as it now stands, whether the agent writes it whole each time or keeps it task by task."""

import re
from typing import NamedTuple

from daypack_selectors.arms.auto.calls import arguments_of
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History

_IDENTIFIER = re.compile(r"[\w-]*\d[\w-]*")
_CLOSED = frozenset({"completed", "done", "closed", "deleted", "cancelled"})


class TodoItem(NamedTuple):
    """Positions."""

    call: int
    result: int
    """It gives the task its id."""
    update: int | None
    """The latest change of its status."""
    is_open: bool


def tasks_of(history: History, outline: Outline) -> list[TodoItem]:
    """Oldest first."""
    occurrences = history.occurrences
    tasks: list[TodoItem] = []
    numbers: dict[str, int] = {}
    for position, call in reversed(outline.calls.items()):
        if call.purpose == "task" and (result := outline.result_of.get(position)) is not None:
            if (identifier := _IDENTIFIER.search(occurrences[result].text[:200])) and result not in outline.failures:
                numbers[identifier[0]] = len(tasks)
                tasks.append(TodoItem(position, result, None, is_open=True))
        elif call.purpose == "task update" and call.target in numbers and position not in outline.failures:
            number = numbers[call.target]
            if status := arguments_of(occurrences[position]).get("status"):
                tasks[number] = tasks[number]._replace(update=position, is_open=str(status) not in _CLOSED)
    return tasks
