"""Inputs with which fuzzing once broke a reader or the envelope parser."""

import pytest

from tests.readers.fuzz_checks import CHECKS, FOUND


@pytest.mark.parametrize("path", sorted(FOUND.iterdir()), ids=lambda path: path.name)
def test_it_is_read_soundly_or_refused(path):
    CHECKS[path.name.partition("-")[0]](path.read_bytes())
