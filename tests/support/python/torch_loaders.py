"""Small photos on disk, and comparisons of a torch DataLoader with what from_torch makes of it."""

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader

from dlcache.torch import from_torch

# The difference of one level of a byte, after ToTensor.
LEVEL = 1 / 255


def photo(number, size=None):
    """Smooth colours with some noise. The photos differ in size unless one is given."""
    rng = np.random.default_rng(number)
    size = size or tuple(map(int, rng.integers(60, 120, 2)))
    coarse = Image.fromarray(rng.integers(30, 220, (5, 5, 3), np.uint8))
    smooth = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR))
    return Image.fromarray(smooth + rng.integers(0, 30, smooth.shape, np.uint8))


def write_photos(folder, count=10, size=None):
    for number in range(count):
        path = folder / "abc"[number % 3] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo(number, size).save(path)
    return folder


def assert_same(ours, theirs, atol=0.0, values=True):
    """Compares types, keys, dtypes and shapes throughout. Only floats and bytes get `atol`."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()), atol, values)
    elif isinstance(theirs, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, atol, values)
    elif isinstance(theirs, Image.Image):
        assert ours.mode == theirs.mode
        assert_same(np.array(ours), np.array(theirs), atol, values)
    elif isinstance(theirs, np.ndarray):
        assert_same(torch.tensor(ours), torch.tensor(theirs), atol, values)
    elif isinstance(theirs, torch.Tensor):
        assert (ours.dtype, ours.shape, vars(ours)) == (theirs.dtype, theirs.shape, vars(theirs))
        assert ours.is_contiguous() or not theirs.is_contiguous()
        if values:
            allowed = atol if theirs.is_floating_point() or theirs.dtype == torch.uint8 else 0
            torch.testing.assert_close(ours.double(), theirs.double(), rtol=0, atol=allowed)
    elif values:
        assert ours == theirs


def converted(dataset, batch_size=4, options=None, **settings):
    """Returns the loader that from_torch makes, and the original."""
    original = DataLoader(dataset, batch_size, **settings)
    return from_torch(original, **options or {}), original


def check(dataset, atol=1e-6, **settings):
    """Compares a whole epoch of a dataset that is deterministic, and returns our loader."""
    ours, original = converted(dataset, **settings)
    assert len(ours) == len(original)
    assert_same(list(ours), list(original), atol)
    return ours


def in_python(loader):
    """The names of the steps that run in Python. A dataset's name stands for whole samples."""
    return [name for name, place in loader.steps() if place == "python"]


def as_columns(samples):
    """This is the collate_fn of torchvision's detection reference."""
    return tuple(zip(*samples, strict=True))
