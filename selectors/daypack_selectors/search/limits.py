"""The bounds on a search and on a page of history."""

from daypack_selectors.refusal import Refusal

DEFAULT_HITS, MAX_HITS = 8, 50
DEFAULT_PAGE_BYTES, MIN_PAGE_BYTES, MAX_PAGE_BYTES = 8192, 256, 32768
MAX_REFS = 50
MAX_QUERY_CHARACTERS = 2000


def require(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise Refusal("invalid_request", f"The {name} is {value:,}; it must be from {least:,} to {most:,}.")


def check_search(query: str, limit: int, most: int = MAX_HITS) -> None:
    require("query's length", len(query.strip()), 1, MAX_QUERY_CHARACTERS)
    require("limit", limit, 1, most)
