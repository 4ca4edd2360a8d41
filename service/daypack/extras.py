"""The refusal for an optional dependency that is not installed."""

import shlex
import sys
from importlib.metadata import requires

from daypack_selectors.refusal import Refusal


def missing_extra(extra: str, need: str) -> Refusal:
    """The hint names this interpreter, so it works alike in a clone, a virtual environment and `uv tool install`."""
    declared = (requirement.partition(";") for requirement in requires("daypack") or ())
    packages = [package.strip() for package, _, marker in declared if extra in marker]
    command = shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
    return Refusal("missing_extra", f"{need}, from the `{extra}` extra. To add it, run: {command}")
