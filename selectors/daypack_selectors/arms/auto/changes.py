"""What an edit adds to its file."""

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate

from daypack_selectors.arms.auto.calls import arguments_of
from daypack_selectors.arms.auto.passages import Span, passage_at
from daypack_selectors.occurrence import Occurrence

_SEARCHED = 20_000
"""How much of the call is read."""


def change_spans(edit: Occurrence, size: int) -> list[Span]:
    """An outline of about `size`: the new lines that are least indented, such as the heads of functions."""
    lines: list[tuple[int, Span]] = []
    for start, line in _added_lines(edit):
        words = line.lstrip()
        # A line that starts with a sign is a comment or closes a block, unless it is a heading.
        if words.removeprefix("## ")[:1].isalpha():
            lines.append((len(line) - len(words), (start + len(line) - len(words), start + len(line.rstrip()))))
    least = min(lines, default=(0,))[0]
    heads = [passage_at(edit.text, *span, size // 2) for indent, span in lines if indent == least]
    return heads[: bisect(list(accumulate(end - start for start, end in heads)), size)]


def _added_lines(edit: Occurrence) -> Iterator[tuple[int, str]]:
    """Each with where it starts in the call's text."""
    text, arguments = edit.text[:_SEARCHED], arguments_of(edit)
    if "*** Begin Patch" in text.partition("\n")[0]:
        yield from ((start + 1, line[1:]) for start, line in _lines(text, 0) if line.startswith("+"))
        return
    nested = [item for value in arguments.values() if isinstance(value, list) for item in value]
    for change in (item for item in (arguments, *nested) if isinstance(item, dict)):
        values = {str(name): value[:_SEARCHED] for name, value in change.items() if isinstance(value, str)}
        old = {line.strip() for name in values if name.startswith("old") for line in values[name].split("\n")}
        for name in (name for name in values if name.startswith(("new", "content", "file_text"))):
            if (at := text.find(f"{name}: {values[name][: _SEARCHED // 2]}")) >= 0:
                found = _lines(values[name], at + len(f"{name}: "))
                yield from ((start, line) for start, line in found if line.strip() not in old)


def _lines(text: str, offset: int) -> Iterator[tuple[int, str]]:
    lines = text.split("\n")
    return zip(accumulate((len(line) + 1 for line in lines), initial=offset), lines, strict=False)
