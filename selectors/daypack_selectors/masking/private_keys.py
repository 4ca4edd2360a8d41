"""Private keys in PEM armour, whole or cut off at either end, and in PuTTY's format."""

from collections.abc import Iterator

from daypack_selectors.masking.scan import Scan, Span, compiled

_ARMOUR = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# Between its lines may stand a file's line numbers, a diff's marks, or the quotes of a string in code.
_GAP = r"""(?:[\s"'`,>#|]|\\{1,2}[nr]|(?<=\s)[+-](?= )|(?<=\n)-|\d{1,6}[\t→:|]){1,40}"""
_HEADERS = rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}){{0,4}}"
_LINES = rf"(?:{_GAP}[A-Za-z0-9+/=]{{16,}})+"
LITERALS = (b"private key", b"private-lines:")
_LONGEST_KEY = 16_384


def find(scan: Scan) -> Iterator[Span]:
    yield from scan.spans(b"private-lines:", rf"Private-Lines: \d+({_LINES})")
    text, marks = scan.text, list(compiled(_ARMOUR).finditer(scan.text))
    for before, mark, after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
        if mark[1] == "END":
            start = max(before.end() if before else 0, mark.start() - _LONGEST_KEY)
            if (not before or before[1] == "END") and (line := _first_line(text, start, mark.start())) is not None:
                yield line, mark.end()
        elif after and after[1] == "END" and _is_encoded(text[mark.end() : after.start()]):
            yield mark.start(), after.end()
        elif lines := compiled(_HEADERS + _LINES).match(text, mark.end()):
            yield mark.start(), lines.end()


def _is_encoded(text: str) -> bool:
    """Prose and code about keys hold both marks too."""
    encoded = sum(map(len, compiled(r"[A-Za-z0-9+/=]{16,}").findall(text)))
    return encoded > len("".join(text.split())) / 3


def _first_line(text: str, start: int, end: int) -> int | None:
    """Where the encoded lines begin that lead up to `end`."""
    first = None
    for line in reversed(list(compiled(r"[A-Za-z0-9+/=]{40,}").finditer(text, start, end))):
        if (end if first is None else first) - line.end() > 60:
            break
        first = line.start()
    return first
