import numpy as np
import pytest
from distributions import textured_image
from samples import image_dataset, noise
from scenes import labelled_sample, smooth_image, write


@pytest.fixture(scope="module")
def grain(tmp_path_factory):
    """Noise that is neither black nor white anywhere, so that no filter overshoots."""
    image = noise(np.random.default_rng(0), (45, 62, 3)) // 2 + 60
    return image_dataset(tmp_path_factory.mktemp("grain"), [image])


@pytest.fixture(scope="module")
def grey(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("grey"), [smooth_image(45, 62)[..., :1].copy()])


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    image = noise(np.random.default_rng(0), (45, 62, 3), "uint16")
    return image_dataset(tmp_path_factory.mktemp("deep"), [image])


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("waves"), [smooth_image(45, 62)])


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("picture"), [textured_image(40, 48)])


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """It has a mask, and boxes with categories and keypoints. The cache names mirror twins."""
    sample = labelled_sample(48, 64, count=12)
    del sample["polygons"]
    return write(tmp_path_factory.mktemp("scene"), [sample], metadata={"flip_index": [1, 0, 2]})
