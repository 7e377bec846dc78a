import os

import pytest
import torch

from dlcache.integrations import _notices

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
# torch's threads spin, which is very slow beside other work.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("DLCACHE_CODEC", raising=False)
    _notices.notice.cache_clear()
    torch.manual_seed(0)


@pytest.fixture
def notices(caplog):
    return lambda: [record.getMessage() for record in caplog.records if record.name == "dlcache"]
