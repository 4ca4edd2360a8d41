"""What Prometheus scrapes. No label holds anything that a caller wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from daypack_selectors.arms import ARMS
from daypack_selectors.receipt import Receipt

_SECONDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"daypack_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "Requests answered.", "method", "route", "status")
        self.refusals = counter("refusals", "Requests refused.", "reason")
        self.cache_lookups = counter("cache_lookups", "Stored sessions asked of the cache.")
        self.cache_loads = counter("cache_loads", "Stored sessions read and indexed.")
        self._selections = counter("selections", "Receipts with an arm.", "arm", "outcome")
        self._exchanges = counter("outside_requests", "Requests to selectors and Sediment.", "peer", "status")
        self._tokens = counter("selector_tokens", "Tokens that selectors reported.", "peer", "direction")
        self.seconds = Histogram(
            "daypack_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS, registry=registry
        )
        self.in_progress = Gauge("daypack_requests_in_progress", "Requests admitted and unanswered.", registry=registry)
        self.cache_bytes = Gauge("daypack_cache_bytes", "Estimated size of the cached sessions.", registry=registry)

    def count(self, receipt: Receipt) -> None:
        if receipt.arm in ARMS:
            self._selections.labels(receipt.arm, receipt.outcome).inc()
        for exchange in receipt.ledger:
            self._exchanges.labels(exchange.peer, exchange.status or "none").inc()
            if exchange.usage is not None:
                for kind in ("input", "output", "cached", "reasoning"):
                    self._tokens.labels(exchange.peer, kind).inc(getattr(exchange.usage, f"{kind}_tokens") or 0)
