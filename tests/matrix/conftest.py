import os

import pytest

from tests.support import PEERS


@pytest.fixture
def pi(monkeypatch):
    """The real pi, on PATH."""
    folders = (PEERS / "node" / "bin", PEERS / "pi" / "node_modules" / ".bin")
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
