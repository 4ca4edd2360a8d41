"""The pieces that an installation is made of. Each is safe to install or remove twice."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from daypack.handoff.install.settings import Place, SettingsFile, refusing_unreadable, write_atomically
from daypack.handoff.launcher import SCRIPT_MARK
from daypack_selectors.refusal import Refusal

_OUR_HOOK = re.compile(r"daypack'? hook [a-z]+\b")


class InstallPart(Protocol):
    def places(self) -> list[Place]:
        """The containers that it may add to. Refuses if it could not be installed safely."""

    def install(self) -> str:
        """Returns a line for the user."""

    def remove(self, was_installed: bool) -> str | None:
        """Returns a line for the user. None: it was not there."""


@dataclass(frozen=True)
class Hooks:
    """Command hooks, in the structure that Claude Code, Codex and Gemini CLI share."""

    settings: SettingsFile
    groups: Mapping[str, dict[str, Any] | None]
    """Daypack's group for each event that it may use. None: not this time."""

    def places(self) -> list[Place]:
        events = [Place(self.settings, ("hooks", event)) for event in self.groups]
        for event in events:
            event.value(list)
        return [*events, *Place(self.settings, ("hooks",)).with_parents()]

    def install(self) -> str:
        changed = self._put(self.groups)
        return f"{'wrote the hook to' if changed else 'the hook is already in'} {self.settings.path}"

    def remove(self, was_installed: bool) -> str | None:
        return f"removed the hook from {self.settings.path}" if self._put(dict.fromkeys(self.groups)) else None

    def _put(self, groups: Mapping[str, dict[str, Any] | None]) -> bool:
        place = Place(self.settings, ("hooks",))
        old = place.value() or {}
        new = {event: _replacing_ours(old.get(event) or [], group) for event, group in groups.items()}
        changes = {event: value for event, value in new.items() if value != (old.get(event) or [])}
        return bool(changes) and place.put(old | changes)


def _replacing_ours(groups: list[Any], ours: dict[str, Any] | None) -> list[Any]:
    """Ours keeps its position, by which Codex remembers what the user approved."""
    result, waiting = [], [ours] if ours else []
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(handlers, list) or not any(map(_is_ours, handlers)):
            result.append(group)
        elif others := [handler for handler in handlers if not _is_ours(handler)]:
            result.append(group | {"hooks": others})
        elif waiting:
            result.append(waiting.pop())
    return result + waiting


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and _OUR_HOOK.search(str(handler.get("command"))) is not None


@dataclass(frozen=True)
class Script:
    """An extension or plugin, in a file of its own."""

    path: Path
    text: str

    def places(self) -> list[Place]:
        with refusing_unreadable(self.path):
            if self.path.exists() and not self.path.read_bytes().startswith(SCRIPT_MARK.encode()):
                raise Refusal("invalid_settings", f"Daypack did not write {self.path}, so nothing was changed.")
        return []

    def install(self) -> str:
        write_atomically(self.path, self.text)
        return f"wrote {self.path}"

    def remove(self, was_installed: bool) -> str | None:
        if not self.path.exists():
            return None
        self.path.unlink()
        return f"removed {self.path}"
