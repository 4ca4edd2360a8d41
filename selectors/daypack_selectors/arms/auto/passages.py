"""Where to cut a text, so that each part can be read alone."""

import re

from daypack_selectors.arms.auto.calls import COMMANDS, Action, arguments_of, list_items, patched_files
from daypack_selectors.arms.auto.outline import TROUBLE
from daypack_selectors.occurrence import Occurrence

Span = tuple[int, int]

_BREAKS = ("\n\n", "\n", ". ", "。", ", ", " ")
_COMMIT = re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] .*", re.MULTILINE)
_EXCEPTION = re.compile(r"(?<=\n)[\w.]+: ")
_SEARCHED = 20_000
"""How much of a result is searched for its first error or its commit."""


def passage_at(text: str, start: int, end: int, size: int) -> Span:
    """The first passage of `text[start:end]`: about `size` long, and ending at the strongest break near there."""
    if end - start <= size + size // 3:
        return start, end
    for mark in _BREAKS:
        if (found := text.rfind(mark, start + size // 3, start + size)) >= 0:
            return start, found + len(mark)
    return start, start + size


def last_passage(text: str, start: int, end: int, size: int) -> Span:
    if end - start <= size + size // 3:
        return start, end
    for mark in _BREAKS:
        if (found := text.find(mark, end - size, end - size // 3)) >= 0:
            return found + len(mark), end
    # A path that is cut at its start reads as another path.
    return max(text.rfind(" ", max(end - 2 * size, start), end - size) + 1 or end - size, start), end


def passages(text: str, size: int, most: int, start: int = 0, end: int | None = None) -> list[Span]:
    """In order. If there are more than `most`, the first ones and the last quarter."""
    end = len(text.rstrip()) if end is None else end
    head: list[Span] = []
    tail: list[Span] = []
    while start < end and len(head) < most - (most + 2) // 4:
        head.append(passage_at(text, start, end, size))
        start = head[-1][1]
    while start < end and len(head) + len(tail) < most:
        tail.append(last_passage(text, start, end, size))
        end = tail[-1][0]
    return head + tail[::-1]


def target_spans(occurrence: Occurrence, call: Action, size: int, directory: str | None) -> list[Span]:
    """What a call acts on: its files, the start of its command, or the items of its list with their states."""
    text = occurrence.text
    if call.purpose == "to-do list":
        return _item_spans(occurrence)
    if call.purpose == "question" and (questions := list(re.finditer(r"\bquestion: (.+)", text))):
        return [passage_at(text, *question.span(1), size) for question in questions]
    if call.purpose == "edit" and (files := patched_files(text)):
        return [_within(text, file.span(1), directory) if "Update" in file[0][:12] else file.span() for file in files]
    at = _value_at(text, call.target[:size])
    line = text.rfind("\n", 0, at) + 1
    if not call.target or at < 0 or call.purpose in ("task update", "poll"):
        return [passage_at(text, 0, len(text), size)]
    end = min(at + len(call.target), len(text))
    if call.purpose == "edit" and " " not in call.target:
        return [_within(text, passage_at(text, at, end, size), directory)]
    if call.purpose in COMMANDS:
        # A command speaks for itself, and need not say again where the session was.
        here = f"cd {directory} && "
        return [passage_at(text, at + len(here) * text.startswith(here, at), end, size)]
    return [passage_at(text, line if at - line < size // 3 else at, end, size)]


def without_heading(text: str, span: Span) -> Span:
    """The span, less a heading at its end, which belongs to what follows."""
    start, end = span
    before, _, last = text[start:end].rstrip().rpartition("\n")
    return (
        (start, start + len(before))
        if last.lstrip("#").startswith(" ") and last[0] == "#" and before.strip() and end < len(text)
        else span
    )


def outcome_spans(text: str, call: Action | None, failed: bool, size: int) -> list[Span]:
    """The parts of a result that say how the call went, in order."""
    end = len(text.rstrip())
    purpose = call.purpose if call else "other"
    # A command that writes may go on to run the tests, and then its output is theirs.
    purpose = "check" if call and call.is_command and purpose == "edit" else purpose
    if purpose in ("look", "edit") and not failed:
        # An edit's result often starts with the path again, and may go on to quote the file.
        path = call.target if call and purpose == "edit" else ""
        before, _, after = text[: size + len(path)].partition(f"{path} ") if path else (text, "", "")
        is_named = len(before) < size // 4 and after[:1].isalpha()
        return [
            passage_at(
                text,
                len(before) + len(path) + 1 if is_named else 0,
                end,
                size // 2 if is_named or not path else 2 * size,
            )
        ]
    if end <= size + size // 3:
        return [(0, end)]
    if purpose == "commit" and (commit := _COMMIT.search(text, max(end - _SEARCHED, 0))):
        return [passage_at(text, *commit.span(), size)]
    tail = last_passage(text, 0, end, size)
    trouble = TROUBLE.search(text, 0, min(tail[0], _SEARCHED)) if failed or purpose == "check" else None
    if trouble and trouble[0] == "Traceback":
        trouble = _EXCEPTION.search(text, trouble.start(), min(tail[0], _SEARCHED)) or trouble
    if trouble:
        line = text.rfind("\n", max(trouble.start() - size // 2, 0), trouble.start()) + 1
        return [passage_at(text, line or max(trouble.start() - size // 2, 0), tail[0], size), tail]
    return [tail] if purpose == "check" else [passage_at(text, 0, tail[0], size), tail]


def _within(text: str, path: Span, directory: str | None) -> Span:
    """The path, less the directory that the envelope's notice names."""
    start, end = path
    return (start + len(directory) + 1, end) if directory and text.startswith(f"{directory}/", start, end - 1) else path


def _value_at(text: str, value: str) -> int:
    at = text.find(f": {value}")
    return at + 2 if at >= 0 else text.find(value)


def _item_spans(occurrence: Occurrence) -> list[Span]:
    """Each item's wording and status. Its id, priority and other wordings say nothing more."""
    text, at, spans = occurrence.text, 0, []
    for item in list_items(arguments_of(occurrence)):
        wordings = (name for name, value in item.items() if isinstance(value, str) and " " in value)
        kept = ("status", next(wordings, None))
        for name, value in item.items():
            line = f"{name}: {value}"
            if (name in kept or kept[1] is None) and (found := text.find(line, at)) >= 0:
                at = found + len(line)
                spans.append((found, at))
    return spans or [(0, len(text))]
