"""A receipt in one line."""

from daypack_selectors.history import Reading
from daypack_selectors.receipt import Receipt


def summarise(receipt: Receipt) -> str:
    budget = "(no budget)" if receipt.budget_exempt else f"of {receipt.budget_bytes:,}"
    parts = [
        f"{receipt.arm} packed {len(receipt.selected):,} of {receipt.occurrences:,} occurrences "
        f"in {receipt.envelope_bytes:,} bytes {budget}"
    ]
    if receipt.outcome in ("no_history", "insufficient"):
        parts.append(f"the selector answered {receipt.outcome}")
    if receipt.fallback:
        parts.append(f"fell back from {receipt.fallback.requested_arm} ({receipt.fallback.reason})")
    if receipt.masked:
        parts.append(f"credentials masked: {receipt.masked}")
    if receipt.ledger:
        totals = receipt.totals
        tokens = "unknown" if totals.input_tokens is None else f"{totals.input_tokens:,}"
        incomplete = "" if totals.complete else " (usage incomplete)"
        parts.append(f"outside requests: {totals.requests}, input tokens: {tokens}{incomplete}")
    return "; ".join(parts + [problem for reading in receipt.sources for problem in problems(reading)])


def problems(reading: Reading) -> list[str]:
    counts = {"unreadable lines": reading.unreadable_lines, "unknown records": sum(reading.unknown_records.values())}
    return [f"{name}: {count}" for name, count in counts.items() if count] + list(reading.warnings)
