import os

import pytest

from daypack.matrix.plan.freeze import this_code
from tests.support import PEERS


@pytest.fixture
def fresh_code():
    """Another process hashes the source as it is now, and it may have been edited since the tests began."""
    this_code.cache_clear()


@pytest.fixture
def pi(monkeypatch):
    """The real pi, on PATH."""
    folders = (PEERS / "node" / "bin", PEERS / "pi" / "node_modules" / ".bin")
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
