"""Reading the files of a fixture that a person wrote, with errors that name the file and the field."""

import tomllib
from pathlib import Path, PurePosixPath
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError


class FixtureError(ValueError):
    """A family or question set that cannot be used as it is."""


class TomlTable(BaseModel):
    """A TOML table, in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


T = TypeVar("T", bound=TomlTable)


def _inside(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("must be a relative path that stays inside its folder")
    return path


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
InnerPath = Annotated[Text, AfterValidator(_inside)]


def read_toml(path: Path, model: type[T]) -> T:
    require_file(path)
    try:
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise FixtureError(f"{path}: {faults_of(error)}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise FixtureError(f"{path}: {error}") from None


def faults_of(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())


def require_file(path: Path) -> Path:
    if not path.is_file():
        raise FixtureError(f"There is no file {path}")
    return path
