"""Seeded samples for the tests, and caches of them."""

import numpy as np

import dlcache
from dlcache import fields

EVERY_KIND = {
    "image": fields.Image(),
    "bands": fields.Image("uint16", 5),
    "height": fields.Image("int16", 1),
    "flow": fields.Image("float32", 2),
    "mask": fields.Mask("uint16"),
    "label": fields.Label(),
    "boxes": fields.Boxes(),
    "categories": fields.Label(per_instance=True),
    "keypoints": fields.Keypoints((None, 5)),
    "polygons": fields.Polygons(),
    "signal": fields.Array("float32", (2, 4000)),
    "tracks": fields.Array("float64", (None, 50, 2)),
    "nothing": fields.Array("int8", (0, 3)),
    "caption": fields.Text(),
    "blob": fields.Bytes(),
}


def noise(rng, shape, dtype="uint8"):
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def sample_of_every_kind(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 300, 2)
    instances = seed % 4
    owners = np.repeat(np.arange(instances), 3)
    return {
        "image": noise(rng, (*size, 3)),
        "bands": noise(rng, (*size, 5), "uint16"),
        "height": noise(rng, (*size, 1), "int16"),
        "flow": noise(rng, (*size, 2), "float32"),
        "mask": noise(rng, size, "uint16"),
        "label": seed % 3,
        "boxes": np.sort(noise(rng, (instances, 2, 2), "float32"), 1).reshape(-1, 4),
        "categories": rng.integers(3, size=instances),
        "keypoints": noise(rng, (instances, 5, 3), "float32"),
        "polygons": np.c_[noise(rng, (len(owners), 2), "float32"), owners, 0 * owners],
        "signal": noise(rng, (2, 4000), "float32"),
        "tracks": noise(rng, ([0, 7, 900][seed % 3], 50, 2), "float64"),
        "nothing": np.empty((0, 3), "int8"),
        "caption": "고양이 " * (seed % 3),
        "blob": rng.bytes([0, 9, 300_000][seed % 3]),
    }


def image_dataset(path, images, codec="raw"):
    """Sample i has the label i and the key "i.png"."""
    schema = {"image": fields.Image(images[0].dtype, images[0].shape[2]), "label": fields.Label()}
    with dlcache.Writer(path, schema, codec=codec) as out:
        for i, image in enumerate(images):
            out.add({"image": image, "label": i}, key=f"{i}.png")
    return dlcache.Dataset(path)


def contents(batches):
    """Batches as plain values, which compare exactly."""
    return [
        {name: (np.shape(value), np.asarray(value).tobytes()) for name, value in batch.items()}
        for batch in batches
    ]
