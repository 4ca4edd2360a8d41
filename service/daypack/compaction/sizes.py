"""Sizes as compact JSON in UTF-8."""

import json
from collections.abc import Sequence
from typing import Any

import orjson

from daypack.sources.formats.records import Record

EMPTY_LIST = 2


def json_bytes(value: Any) -> int:
    try:
        return len(orjson.dumps(value))
    except TypeError:  # orjson takes no lone surrogate, and no integer beyond 64 bits.
        return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace"))


def suffix_sizes(records: Sequence[Record], limit: int) -> dict[int, int]:
    """By index, the size of the list that starts there. One that is larger than `limit` is absent."""
    sizes, size = {}, EMPTY_LIST - 1
    for index in reversed(range(len(records))):
        size += json_bytes(records[index]) + 1
        if size > limit:
            break
        sizes[index] = size
    return sizes
