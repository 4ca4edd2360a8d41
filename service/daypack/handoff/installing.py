"""Installing into an agent, and undoing it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from daypack.handoff.agents.agent import Agent, HookOptions
from daypack.handoff.parts import Part
from daypack.handoff.settings import Place, write_atomically
from daypack.sources.homes import daypack_state
from daypack.sources.memos import digest


class _Before(BaseModel):
    """What was there before the first install. Uninstalling prunes only the empty containers that were not."""

    version: Literal[1] = 1
    places: list[tuple[str, ...]] = []


def install(agent: Agent, options: HookOptions) -> Iterator[str]:
    """Yields a line for the user after each step. Changes nothing unless every file can be read."""
    parts = agent.parts(options)
    places = _places(parts)
    before = _recalled(agent)
    if before is None:
        before = _Before(places=[_name(place) for place in places if place.value(object) is not None])
        write_atomically(_record(agent), before.model_dump_json())
    for part in parts:
        yield part.install()
    _prune([place for place in places if place.keys], before)


def uninstall(agent: Agent) -> Iterator[str]:
    parts = agent.parts(HookOptions())
    places = _places(parts)
    before = _recalled(agent)
    removed = False
    for part in parts:
        if line := part.remove(was_installed=before is not None):
            removed = True
            yield line
    if removed:
        _prune(places, before or _Before())
    _record(agent).unlink(missing_ok=True)


def _places(parts: list[Part]) -> list[Place]:
    """Innermost first."""
    return sorted((place for part in parts for place in part.places()), key=lambda place: -len(place.keys))


def _prune(places: list[Place], before: _Before) -> None:
    for place in places:
        if _name(place) in before.places or place.value(object) not in ({}, []):
            continue
        if place.keys:
            place.put(None)
        elif place.settings.path.read_bytes().strip() == b"{}":
            place.settings.path.resolve().unlink()


def _name(place: Place) -> tuple[str, ...]:
    return (str(place.settings.path), *place.keys)


def _recalled(agent: Agent) -> _Before | None:
    try:
        return _Before.model_validate_json(_record(agent).read_bytes())
    except (OSError, ValidationError):
        return None


def _record(agent: Agent) -> Path:
    return daypack_state() / f"install-{agent.name}-{digest(agent.home())}.json"
