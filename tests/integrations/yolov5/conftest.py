"""YOLOv5 is a checkout, not a package. DLCACHE_TEST_YOLOV5 names its folder."""

import os
import random
import sys
import tempfile

import numpy as np
import pytest
import torch
import yolo_sets

from dlcache.integrations import _notices

SETTINGS = tempfile.TemporaryDirectory()
yolo_sets.stay_offline(SETTINGS.name)


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    if not (folder := os.environ.get("DLCACHE_TEST_YOLOV5")):
        pytest.skip("DLCACHE_TEST_YOLOV5 names no checkout of YOLOv5")
    monkeypatch.setattr(sys, "path", [os.path.abspath(folder), *sys.path])
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    _notices.notice.cache_clear()
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (YOLOv5 draws from it)
    torch.manual_seed(0)
    return sys.path[0]
