"""The values of cookies: in a header, in a browser's export, and in a cookie jar."""

from collections.abc import Iterator

from daypack_selectors.masking.scan import QUOTE, Scan, Span, compiled, looks_generated

_VALUE = r"""([^\s;"'`\\]{12,})"""
_HEADER = (
    rf"(?:(?i:cookies?){QUOTE}?(?: ?[:=,] ?| )|-b ){QUOTE}?"
    r"""([\w.%-]{1,80}=(?:[^\n'"`\\]|(?<==)"[^\s"]{0,4096}"){1,8192})"""
)
_PAIRS = r"; [\w.%-]{1,80}=[^\s;]{1,4096}; [\w.%-]{1,80}="
_LIST = r"(?<![\w.%-])((?:[\w.%-]{1,80}=[^\s;]{1,4096}; ){2,200}[\w.%-]{1,80}=[^\s;]{1,4096})"
_JAR = r"\s(?:TRUE|FALSE)\s{1,8}/\S{0,200}\s{1,8}(?:TRUE|FALSE)\s{1,8}\d{1,20}\s{1,8}\S{1,200}[ \t]{1,8}(\S{6,})"
_TABLE = r"\t([^\s]{12,4096})\t\.?[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}\t/"
_ATTRIBUTES = (b"httponly", b"hostonly", b"samesite", b"expirationdate")
_JAR_COLUMNS = (b"e\t/", b"/ true", b"/ false", b"/   true", b"/   false")
LITERALS = (b"cookie", b"-b ", b"; ", b"\t/", *_JAR_COLUMNS, *_ATTRIBUTES)
_ENTRY_CHARACTERS = 400


def find(scan: Scan) -> Iterator[Span]:
    lines = [*scan.spans(b"cookie", _HEADER), *scan.spans(b"-b ", _HEADER)]
    if any(compiled(_PAIRS).match(scan.text, start) for start in scan.places.get(b"; ", ())):
        lines += scan.spans(b"; ", _LIST)
    for start, end in lines:
        pairs = compiled(rf'="?{_VALUE}').finditer(scan.text, start, end)
        yield from (pair.span(1) for pair in pairs if _is_secret(pair[1]))
    yield from scan.spans(b"\t/", _TABLE)
    for literal in _JAR_COLUMNS:
        yield from scan.spans(literal, _JAR)
    if not scan.places.keys().isdisjoint(_ATTRIBUTES):
        yield from _exported(scan)


def _exported(scan: Scan) -> Iterator[Span]:
    """The `value` of each object that has a cookie's attributes."""
    field = rf"""\b[Vv]alue{QUOTE}?: ?(?:"((?:[^"\\\n]|\\.){{8,8192}})"|{QUOTE}?{_VALUE})"""
    for value in compiled(field).finditer(scan.text):
        start, end = value.span(value.lastindex or 0)
        around = scan.lower[max(0, start - _ENTRY_CHARACTERS) : end + _ENTRY_CHARACTERS]
        if any(attribute in around for attribute in _ATTRIBUTES) and _is_secret(scan.text[start:end]):
            yield start, end


def _is_secret(value: str) -> bool:
    is_literal = value[0] not in "$<[{" and "(" not in value and compiled(r"[A-Za-z0-9]{8}").search(value)
    return bool(is_literal) and looks_generated(value, most_in_words=0.7)
