"""The OpenAPI page's examples."""

import json
from typing import Any

from fastapi.openapi.models import Example

SESSION_ID = "shop-1"
MESSAGES = [
    {"role": "user", "content": "Money is always integer cents, never floats. Add a discount to the cart."},
    {"role": "assistant", "content": "Decimal broke the JSON export, so discount() in cart.py stays in cents."},
]
TRANSCRIPT = "".join(json.dumps(message) + "\n" for message in MESSAGES)
APPENDED = json.dumps({"role": "user", "content": "Round discounts down."}) + "\n"

_TASK = "Add tax to the cart total."
ENVELOPES = {
    "messages": Example(summary="A message list", value={"task": _TASK, "history": {"messages": MESSAGES}}),
    "transcript": Example(
        summary="A session file's text",
        value={"task": _TASK, "arm": "recent", "budget_bytes": 2048, "history": {"transcript": TRANSCRIPT}},
    ),
}
_STEPS = [
    {"role": role, "content": f"{text} the report for week {week} of the year, with its totals in cents."}
    for week in range(1, 10)
    for role, text in (("user", "Write"), ("assistant", "I wrote"))
]
COMPACTIONS = {
    "messages": Example(summary="A list over its budget", value={"messages": MESSAGES + _STEPS, "budget_bytes": 1500})
}
GRANT = {"name": "shop harness", "access": ["read", "write"], "prefix": "shop-"}


def only(value: object) -> dict[str, Example]:
    return {"example": Example(summary="Example", value=value)}


def text_body(example: str) -> dict[str, Any]:
    """Describes a body that a route reads raw, whatever its content type."""
    return {
        "requestBody": {"required": True, "content": {"text/plain": {"schema": {"type": "string"}, "example": example}}}
    }
