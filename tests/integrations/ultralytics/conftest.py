import functools
import tempfile

import pytest
import torch
import yolo_sets

from dlcache.integrations import _notices

SETTINGS = tempfile.TemporaryDirectory()
yolo_sets.stay_offline(SETTINGS.name)


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    monkeypatch.chdir(tmp_path)
    _notices.notice.cache_clear()
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def sets(tmp_path_factory):
    """The generated dataset of a task."""
    return functools.cache(lambda task: yolo_sets.write_set(tmp_path_factory.mktemp(task), task))
