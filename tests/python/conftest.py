import os
import signal
import sys
import tempfile

import hypothesis
import numpy as np
import pytest
import torch
from PIL import Image
from samples import EVERY_KIND, image_dataset, noise, sample_of_every_kind

import dlcache

# The reference libraries stay off the network, and out of the user's settings.
SETTINGS = tempfile.TemporaryDirectory()
os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=SETTINGS.name, NO_ALBUMENTATIONS_UPDATE="1")
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=SETTINGS.name, HF_DATASETS_DISABLE_PROGRESS_BARS="1")
# The tests run the executable itself, and not the script that would tell it this.
os.environ["DLCACHE_PYTHON"] = sys.executable
# A background job inherits these as ignored, and so would the programs that the tests send them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
# torch's threads spin, which is very slow beside other work.
torch.set_num_threads(1)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def pillows_own_open(monkeypatch, own=Image.open):
    """Importing Ultralytics replaces it by one that looks for a HEIF plugin after any error."""
    monkeypatch.setattr(Image, "open", own)


@pytest.fixture(scope="session")
def photo_caches(tmp_path_factory):
    """The same 50 images of differing sizes, by codec."""
    rng = np.random.default_rng(0)
    images = [noise(rng, (*rng.integers(40, 300, 2), 3)) for _ in range(50)]
    folder = tmp_path_factory.mktemp("photos")
    return {codec: image_dataset(folder / codec, images, codec).path for codec in ("raw", "zstd")}


@pytest.fixture
def photos(photo_caches):
    return dlcache.Dataset(photo_caches["raw"])


@pytest.fixture(scope="session", params=["raw", "packed", "zstd"])
def every_kind(request, tmp_path_factory):
    """A dataset of `sample_of_every_kind(0)` to `(11)`."""
    path = tmp_path_factory.mktemp("kinds")
    with dlcache.Writer(path, EVERY_KIND, codec=request.param, classes=["a", "b", "c"]) as out:
        for i in range(12):
            out.add(sample_of_every_kind(i), key=f"사진/{i}" if i else None)
    return dlcache.Dataset(path)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"
