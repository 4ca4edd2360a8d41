"""What every arm with an outside selector offers, so that a plan can freeze and rehearse it without knowing it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, Self, TypeVar

from daypack_selectors.arms.remote.settings import PeerSettings
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Ranking
from daypack_selectors.room import Room

SettingsT = TypeVar("SettingsT", bound=PeerSettings)


@dataclass(frozen=True)
class RemoteArm(ABC, Generic[SettingsT]):
    """A subclass's further fields, such as thresholds, are set from a plan's values of the same names."""

    SETTINGS: ClassVar[type[PeerSettings]]

    settings: SettingsT | None = None
    """None: from the environment."""

    @abstractmethod
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking: ...

    @staticmethod
    @abstractmethod
    def rehearse(request: dict[str, Any], worth: Callable[[str], float], tokens: int) -> dict[str, Any]:
        """A well-formed answer from a scripted selector that scores each text by `worth` and has read `tokens`."""

    def for_handoff(
        self, agent: str | None, deadline: float | None, progress: Callable[[str], object] | None
    ) -> Self | None:
        """This arm, set up to hand off to `agent` by a `time.monotonic()` deadline. None: it takes no such set-up."""
        return None

    def check(self) -> None:
        """Refuses if that set-up leaves it no selector to ask. Sends nothing."""

    @classmethod
    def configured(cls, values: Mapping[str, Any]) -> Self:
        """Values that are None, or that this arm does not have, are ignored. Raises `ValidationError`."""
        given = {name: value for name, value in values.items() if value is not None}
        settings = {name: given[name] for name in cls.SETTINGS.model_fields if name in given}
        given["settings"] = cls.SETTINGS.model_validate(settings)
        return cls(**{field.name: given[field.name] for field in fields(cls) if field.name in given})
