"""What a peer answered. Its words are never quoted, since they can echo the key or the history."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from daypack_selectors.refusal import Reason, Refusal

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_TOKENS = 10**12
_STATUSES: dict[int, tuple[Reason, str]] = {
    401: ("key_rejected", "does not accept the key"),
    402: ("out_of_credit", "says that the account is out of credit"),
    403: ("key_rejected", "does not allow this key to ask"),
    404: ("request_rejected", "has no such route or model; check its URL"),
    413: ("request_rejected", "finds the request too large"),
    429: ("rate_limited", "is limiting the rate of requests"),
    503: ("peer_overloaded", "is busy or unavailable"),
    529: ("peer_overloaded", "is overloaded"),
}
_STATUS_CLASSES: dict[int, tuple[Reason, str]] = {
    3: ("redirected", "redirects, and redirects are not followed; check its URL"),
    4: ("request_rejected", "rejected the request"),
    5: ("peer_failed", "failed"),
}


class Wire(BaseModel, frozen=True, strict=True, allow_inf_nan=False):
    """Part of an answer. Nothing is coerced, and unknown fields are allowed."""


class PeerReply(NamedTuple):
    peer: str
    status: int | None = None
    headers: Mapping[str, str] = {}
    body: Any = None
    """Parsed. None: not JSON."""

    def at(self, *path: str) -> Any:
        """What the body holds under these keys, unchecked, or None."""
        return value_at(self.body, *path)

    def require_success(self) -> None:
        if self.status == 200:
            return
        status = self.status or 0
        reason, what = _STATUSES.get(status) or _STATUS_CLASSES.get(status // 100, ("bad_response", "gave no result"))
        if status == 403 and self.body is None:
            reason, what = "content_blocked", "is behind a firewall that blocked the request's content"
        elif self.at("detail", "error_type") == "max_tokens_exceeded":
            what = "finds too many tokens in the request"
        wait = self.headers.get("retry-after", "")
        hint = f" It asks for a wait of {int(wait)} s." if wait.isdecimal() and len(wait) <= 5 else ""
        raise Refusal(reason, f"{self.peer} {what} (HTTP {status}).{hint}")

    def parsed(self, shape: type[Shape], reason: Reason = "bad_response") -> Shape:
        self.require_success()
        if self.body is None:
            raise Refusal("bad_response", f"{self.peer} answered with something that is not JSON.")
        try:
            return shape.model_validate(self.body)
        except ValidationError as error:
            first = error.errors()[0]
            where = f"`{first['loc'][0]}`" if first["loc"] else "the body"
            raise Refusal(reason, f"{self.peer} broke its contract in {where} ({first['type']}).") from None


def value_at(value: Any, *path: str) -> Any:
    """What parsed JSON holds under these keys, unchecked, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def token_count(value: object) -> int | None:
    """None unless `value` is a count. Some peers write theirs as floats."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value <= _MOST_TOKENS and value == int(value) else None
