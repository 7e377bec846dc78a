"""train.py PHOTOS CACHE MODULE...: imports those in turn, trains, and prints the accuracy."""

import importlib
import pathlib
import sys

import numpy as np

photos, cache = map(pathlib.Path, sys.argv[1:3])
modules = {name: importlib.import_module(name) for name in [*sys.argv[3:], "dlcache"]}
dlcache = modules["dlcache"]
T = dlcache.transforms

# Each of the neighbours has image libraries of its own.
lossy = cache.with_name("lossy.dlcache")
dlcache.build(photos, lossy, codec="jpeg", quality=100, quiet=True)
data = dlcache.Dataset(lossy)
path, colour = photos / data.key(0), data[0]["image"].mean((0, 1))
if "cv2" in modules:
    assert np.allclose(modules["cv2"].imread(str(path)).mean((0, 1))[::-1], colour, atol=1)
if "rasterio" in modules:
    assert np.allclose(modules["rasterio"].open(path).read().mean((1, 2)), colour, atol=1)

steps = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToDtype("float32", scale=True)]
Loader = dlcache.torch.DataLoader if "torch" in modules else dlcache.Loader
loader = Loader(dlcache.Dataset(cache), 20, shuffle=True, seed=0, transforms=steps)
weights = np.zeros((3, 3))
for _ in range(10):
    right = []
    for batch in loader:
        colours, labels = np.asarray(batch["image"]).mean((2, 3)), np.asarray(batch["label"])
        odds = np.exp(colours @ weights)
        weights += colours.T @ (np.eye(3)[labels] - odds / odds.sum(1, keepdims=True)) / 5
        right += list(odds.argmax(1) == labels)
print(np.mean(right))
