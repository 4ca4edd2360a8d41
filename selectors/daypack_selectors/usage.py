"""Outside requests, their tokens and their cost."""

from collections.abc import Iterable

from pydantic import BaseModel

_USD_DIGITS = 12


class Usage(BaseModel, frozen=True):
    input_tokens: int | None = None
    """As the provider reported it, cache reads included. None: not reported."""
    output_tokens: int | None = None
    """Reasoning included."""
    cached_tokens: int | None = None
    """The part of the input that was read from the provider's cache."""
    reasoning_tokens: int | None = None
    """The part of the output that was reasoning."""


class Price(BaseModel, frozen=True):
    usd_per_million_input_tokens: float
    source: str
    date: str
    """The day on which the source gave this rate."""

    def of(self, usage: Usage) -> "Estimate | None":
        if usage.input_tokens is None:
            return None
        usd = usage.input_tokens * self.usd_per_million_input_tokens / 1e6
        return Estimate(estimated_usd=round(usd, _USD_DIGITS), **self.model_dump())


class Estimate(Price, frozen=True):
    estimated_usd: float


class Exchange(BaseModel, frozen=True):
    """One attempt at an outside request."""

    peer: str
    purpose: str
    status: int | None
    """None: no answer came."""
    request_bytes: int
    """The body plus the URL's target."""
    response_bytes: int
    """The body, as far as it was consumed."""
    seconds: float
    model: str | None = None
    usage: Usage | None = None
    """None: the peer runs no model."""
    cost: Estimate | None = None
    """None: unknown, which is not free."""
    unknown_refs: int | None = None
    """How many of the refs that a chat model chose had not been offered. None: no refs were read."""


class Totals(BaseModel, frozen=True):
    requests: int = 0
    request_bytes: int = 0
    response_bytes: int = 0
    input_tokens: int | None = 0
    """The sum of what was reported. None: a model was asked and nothing was reported."""
    output_tokens: int | None = 0
    cached_tokens: int | None = None
    """None: no request reported any."""
    reasoning_tokens: int | None = None
    complete: bool = True
    """False: some input or output is unknown, so the sums are lower bounds."""
    by_model: dict[str, Usage] = {}
    estimated_usd: float | None = 0
    """None: the cost of some request is unknown."""


def totals_of(exchanges: list[Exchange]) -> Totals:
    usages = [exchange.usage for exchange in exchanges if exchange.usage is not None]
    costs = [exchange.cost.estimated_usd for exchange in exchanges if exchange.cost is not None]
    total = _sum(usages) if usages else Usage(input_tokens=0, output_tokens=0)
    return Totals(
        requests=len(exchanges),
        request_bytes=sum(exchange.request_bytes for exchange in exchanges),
        response_bytes=sum(exchange.response_bytes for exchange in exchanges),
        **total.model_dump(),
        complete=all(None not in (usage.input_tokens, usage.output_tokens) for usage in usages),
        by_model=_by_model(exchanges),
        estimated_usd=round(sum(costs), _USD_DIGITS) if len(costs) == len(exchanges) else None,
    )


def _by_model(exchanges: list[Exchange]) -> dict[str, Usage]:
    usages: dict[str, list[Usage]] = {}
    for exchange in exchanges:
        if exchange.usage is not None:
            usages.setdefault(exchange.model or "unknown", []).append(exchange.usage)
    return {model: _sum(parts) for model, parts in usages.items()}


def _sum(usages: list[Usage]) -> Usage:
    return Usage(**{name: sum_of_known(getattr(usage, name) for usage in usages) for name in Usage.model_fields})


def sum_of_known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
