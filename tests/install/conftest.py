import numpy as np
import pytest
from installing import ROOT, run
from PIL import Image


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Three classes that differ in colour, in every format that the command reads."""
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        (folder / name).mkdir()
        for number, suffix in enumerate(8 * ["jpg", "png", "webp", "tif", "gif"]):
            pixels = rng.integers(0, 160, (60, 80, 3), np.uint8)
            pixels[..., channel] += 60
            Image.fromarray(pixels).save(folder / name / f"{number}.{suffix}")
    return folder


@pytest.fixture
def clone(tmp_path):
    """The last commit, with nothing built."""
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"
