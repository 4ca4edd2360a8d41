"""A bound on the values in a piece of JSON. Parsed, `{},{},…` takes sixty times the memory of its text."""

MAX_JSON_VALUES = 2**21

_PIECE_BYTES = 2**20


def has_too_many_values(data: bytes) -> bool:
    """Counts commas and opening brackets outside strings, without parsing."""
    if len(data) <= MAX_JSON_VALUES or _marks(data) <= MAX_JSON_VALUES:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    count = in_string = 0
    for start in range(0, len(unescaped), _PIECE_BYTES):
        runs = unescaped[start : start + _PIECE_BYTES].split(b'"')
        count += _marks(b"".join(runs[in_string::2]))
        if count > MAX_JSON_VALUES:
            return True
        in_string = (in_string + len(runs) - 1) % 2
    return False


def _marks(data: bytes) -> int:
    return data.count(b",") + data.count(b"{") + data.count(b"[")
