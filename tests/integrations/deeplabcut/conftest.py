import functools
import os

import pytest
import torch

os.environ.update(HF_HUB_OFFLINE="1", NO_ALBUMENTATIONS_UPDATE="1")

import pose_projects

from dlcache.integrations import _notices


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    _notices.notice.cache_clear()
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def projects(tmp_path_factory):
    """The config.yaml of a project, with a shuffle for a network. Tests leave it unchanged."""

    @functools.cache
    def make(name, net_type):
        return pose_projects.make(tmp_path_factory.mktemp(name), name, net_type)

    return make
