import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory, which is the root of a git work tree."""
    folder = tmp_path / "shop"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder
