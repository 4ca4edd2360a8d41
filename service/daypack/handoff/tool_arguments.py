"""The arguments of the paging tools, as a model is shown them and as leniently as they are taken."""

import re
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from daypack.handoff.paging import DEFAULT_HITS, MAX_HITS


def _as_refs(value: Any) -> Any:
    """Models send one ref, several in a string, or numbers."""
    return re.findall(r"[^\s,\"'\[\]]+", str(value)) if isinstance(value, str | int | list) else value


class Search(BaseModel, title="search_history"):
    query: str
    limit: int = Field(DEFAULT_HITS, description=f"The most matches to return, up to {MAX_HITS}.")


class Read(BaseModel, title="read_history"):
    refs: Annotated[list[str], BeforeValidator(_as_refs)] = Field(validation_alias=AliasChoices("refs", "ref"))
    offset: int = Field(0, description="The byte of the first ref's text to start at.")
