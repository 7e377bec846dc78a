"""digests.py IMAGES: prints hashes of the stored pixels and of augmented batches, as JSON."""

import hashlib
import json
import sys

import dlcache
from dlcache import transforms as T

BUILDS = {
    "raw": {"codec": "raw"},
    "packed": {"codec": "packed", "short_side": 48},
    "zstd": {"codec": "zstd", "short_side": 100, "interpolation": "bicubic"},
    "jpeg": {"codec": "jpeg", "short_side": 48, "interpolation": "bilinear"},
}
TRANSFORMS = [
    T.RandomResizedCrop(32),
    T.RandomRotation(30),
    T.ColorJitter(0.4, 0.4, 0.4, 0.1),
    T.GaussianBlur(5),
    T.RandAugment(),
    T.ToDtype("float32", scale=True),
    T.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4]),
]


def digest(items):
    hashed = hashlib.sha256()
    for item in items:
        hashed.update(item["image"].tobytes())
    return hashed.hexdigest()


digests = {}
for name, options in BUILDS.items():
    dlcache.build(sys.argv[1], f"{name}.dlcache", quiet=True, **options)
    data = dlcache.Dataset(f"{name}.dlcache")
    digests[f"{name} pixels"] = digest(data[index] for index in range(len(data)))
    loader = dlcache.Loader(data, 16, shuffle=True, seed=0, transforms=TRANSFORMS)
    digests[f"{name} batches"] = digest(loader)
print(json.dumps(digests))
