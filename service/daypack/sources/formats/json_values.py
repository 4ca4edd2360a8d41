"""A bound on the values in a piece of JSON. Parsed, `{},{},…` takes sixty times the memory of its text."""

_ALWAYS_ALLOWED = 2**20
_BYTES_PER_VALUE = 16
"""Sessions and message lists have several times as many."""
_PIECE_BYTES = 2**20


def has_too_many_values(data: bytes) -> bool:
    """Counts commas and opening brackets outside strings, without parsing."""
    limit = _ALWAYS_ALLOWED + len(data) // _BYTES_PER_VALUE
    if len(data) <= limit or most_values(data) <= limit:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    count = in_string = 0
    for start in range(0, len(unescaped), _PIECE_BYTES):
        runs = unescaped[start : start + _PIECE_BYTES].split(b'"')
        count += most_values(b"".join(runs[in_string::2]))
        if count > limit:
            return True
        in_string = (in_string + len(runs) - 1) % 2
    return False


def most_values(data: bytes) -> int:
    """Also counts inside strings, which may hold JSON that is parsed in its turn."""
    return data.count(b",") + data.count(b"{") + data.count(b"[")
