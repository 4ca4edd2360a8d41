"""The account of outside requests that loading and selecting took, failed ones too."""

from dataclasses import dataclass, field

from pydantic import BaseModel


class Usage(BaseModel, frozen=True):
    input_tokens: int | None = None
    """As the provider reported it, cache reads included. None: not reported."""
    output_tokens: int | None = None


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


class Totals(BaseModel, frozen=True):
    requests: int = 0
    request_bytes: int = 0
    response_bytes: int = 0
    input_tokens: int | None = 0
    """The sum of what was reported. None: a model was asked and nothing was reported."""
    output_tokens: int | None = 0
    complete: bool = True
    """False: some usage is unknown, so the sums are lower bounds."""


@dataclass
class Ledger:
    exchanges: list[Exchange] = field(default_factory=list)

    def totals(self) -> Totals:
        usages = [exchange.usage for exchange in self.exchanges if exchange.usage is not None]
        inputs = [usage.input_tokens for usage in usages]
        outputs = [usage.output_tokens for usage in usages]
        return Totals(
            requests=len(self.exchanges),
            request_bytes=sum(exchange.request_bytes for exchange in self.exchanges),
            response_bytes=sum(exchange.response_bytes for exchange in self.exchanges),
            input_tokens=_reported(inputs),
            output_tokens=_reported(outputs),
            complete=None not in inputs + outputs,
        )


def _reported(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return None if counts and not known else sum(known)
