"""Compares what a transform draws with what its reference draws."""

import random

import numpy as np
import torch
from scipy import stats

import dlcache

# The tests are seeded, so this only needs to leave room for other versions of the references.
LEVEL = 1e-3


def seed_references(seed=0):
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (timm and lightly draw from it)
    torch.manual_seed(seed)


def many(data, steps, count, **options):
    """Returns one batch with `count` draws of the dataset's first sample."""
    loader = dlcache.Loader(data.subset([0] * count), count, transforms=steps, seed=0, **options)
    return loader.peek()


def agree(ours, theirs, blur=0.0):
    """Returns whether each column of two tables passes a Kolmogorov-Smirnov test.

    `blur` adds noise of this deviation to both, so that a rounding does not part equal values.
    """
    rng = np.random.default_rng(0)
    one, two = (np.asarray(table, float).reshape(len(table), -1) for table in (ours, theirs))
    one, two = (table + rng.normal(0, 1, table.shape) * blur for table in (one, two))
    return stats.ks_2samp(one, two, method="asymp").pvalue.min() > LEVEL / one.shape[1]


def describe_images(images):
    """Returns a row for each C x H x W image: its colour, contrast, roughness and balance."""
    images = np.asarray(images, "f4")
    grey = images.mean(1)
    height, width = grey.shape[1:]
    columns = [
        grey.std((1, 2)),
        images.std(1).mean((1, 2)),
        np.abs(np.diff(grey, axis=1)).mean((1, 2)),
        np.abs(np.diff(grey, axis=2)).mean((1, 2)),
        grey[:, : height // 2].mean((1, 2)),
        grey[:, :, : width // 2].mean((1, 2)),
    ]
    return np.column_stack([images.mean((2, 3)), *columns])


def textured_image(height, width, seed=0):
    """Returns coloured waves on a slope, which no flip, shift or change of colour leaves alike."""
    phases = np.random.default_rng(seed).uniform(0, 6, (2, 3))
    y, x = np.indices((height, width, 1))[:2]
    waves = 30 * np.sin(x / 3 + phases[0]) + 30 * np.sin(y / 4 + phases[1])
    return (waves + 45 * x / width + 25 * y / height + np.array([115, 95, 70])).astype("uint8")
