import pytest
from torch_loaders import write_photos


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    return tmp_path / "caches"


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """Ten photos of differing sizes, in three class folders. No test changes them."""
    return write_photos(tmp_path_factory.mktemp("photos"))
