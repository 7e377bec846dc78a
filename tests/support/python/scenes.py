"""Small labelled datasets, and a way to put one through transforms."""

import numpy as np

import dlcache
from dlcache import fields

LABELLED = {
    "image": fields.Image(),
    "mask": fields.Mask("uint16"),
    "boxes": fields.Boxes(),
    "categories": fields.Label(per_instance=True),
    "keypoints": fields.Keypoints((None, 3)),
    "polygons": fields.Polygons(),
}


def smooth_image(height, width, seed=0):
    """Waves with up to 12 levels between neighbours, so that any shift shows."""
    phases = np.random.default_rng(seed).uniform(0, 6, (2, 3))
    y, x = np.indices((height, width, 1))[:2]
    return (128 + 60 * np.sin(x / 5 + phases[0]) + 60 * np.sin(y / 6 + phases[1])).astype("uint8")


def labelled_sample(height, width, seed=0, count=6):
    """Instance i has the category 100 * seed + i, a triangle, its extent, and its corners."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0.15, 0.85, (count, 1, 2))
    corners = ((centres + rng.uniform(-0.15, 0.15, (count, 3, 2))) * (width, height)).astype("f4")
    owners = np.repeat(np.arange(count), 3)
    return {
        "image": smooth_image(height, width, seed),
        "mask": rng.integers(0, 1000, (height, width), "uint16"),
        "boxes": np.c_[corners.min(1), corners.max(1)],
        "categories": 100 * seed + np.arange(count),
        "keypoints": np.dstack([corners, np.full((count, 3), 2)]),
        "polygons": np.c_[corners.reshape(-1, 2), owners, 0 * owners],
    }


def write(path, samples, schema=LABELLED, **options):
    with dlcache.Writer(path, {name: schema[name] for name in samples[0]}, **options) as out:
        for sample in samples:
            out.add(sample)
    return dlcache.Dataset(path)


def transformed(data, steps, seed=0, matrix=True, **options):
    """Each sample, with its image as H x W x C and its matrix."""
    loader = dlcache.Loader(
        data, transforms=steps, seed=seed, matrix=matrix, num_workers=0, **options
    )
    for batch in loader:
        for name in batch.keys() & {"image", "mask", "label", "matrix", "index", "instance_map"}:
            batch[name] = batch[name][0].transpose(1, 2, 0) if name == "image" else batch[name][0]
        yield batch


def one(data, *steps, **options):
    return next(transformed(data, list(steps), **options))


def moved(points, matrix):
    result = np.concatenate([points, np.ones_like(points[..., :1])], -1) @ matrix.T.astype(float)
    return result[..., :2] / result[..., 2:]
