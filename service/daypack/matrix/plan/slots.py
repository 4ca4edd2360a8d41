"""A plan's slots, in a seeded order in which the arms are counterbalanced."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from pydantic import ValidationError

from daypack_selectors.refusal import Refusal
from daypack_validators.schema.manifest import Slot
from daypack_validators.schema.plan import Plan
from daypack_validators.schema.seals import sha256

T = TypeVar("T")


def slots_of(plan: Plan, tasks: Sequence[str]) -> tuple[Slot, ...]:
    """Blocks of one task and repetition, shuffled. Each block runs every arm, in the next of the balanced orders."""
    orders = list(_williams(_shuffled(list(plan.arms), plan.seed)))
    blocks = [(task, repetition) for task in tasks for repetition in range(1, plan.repetitions + 1)]
    try:
        return tuple(
            Slot(id=f"{task}.{arm}.{repetition}", task=task, arm=arm, repetition=repetition)
            for number, (task, repetition) in _shuffled(list(enumerate(blocks)), plan.seed)
            for arm in orders[number % len(orders)]
        )
    except ValidationError:
        rule = "A slot is named TASK.ARM.REPETITION, in at most 200 letters, digits, - and _."
        raise Refusal("invalid_plan", rule) from None


def _williams(arms: Sequence[str]) -> Iterator[list[str]]:
    """A Williams design: each arm takes each position, and follows each other arm, equally often."""
    count = len(arms)
    first = [(step + 1) // 2 if step % 2 else -step // 2 for step in range(count)]
    square = [[arms[(index + shift) % count] for index in first] for shift in range(count)]
    yield from square
    if count % 2:
        yield from (order[::-1] for order in square)


def _shuffled(items: list[T], seed: int) -> list[T]:
    # Not `random.shuffle`, whose order may change between releases of Python.
    return sorted(items, key=lambda item: sha256(f"{seed} {item}"))
