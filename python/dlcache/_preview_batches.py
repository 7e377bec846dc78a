"""Takes a loader's next batch as a dict of fields, before `output` and `collate_fn` change it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._loader import Loader
from dlcache._nested import map_leaves

_IMAGE_CHANNELS = (1, 3, 4)


def peek_fields(loader: Loader) -> Iterator[dict[str, Any]]:
    """Gives the next batch without advancing. With `map` or `collate_fn`, it comes in ones."""
    loader._resolve_ranks()
    hooks, views = loader._hooks, loader._views
    with loader._running_steps():
        epoch, position, parts = loader._core.fetch(None) or (0, 0, [])
        for number, (arrays, uploads) in enumerate(parts):
            if hooks.map is not None:
                _, arrays = loader._samples.make(epoch, position + number, [(arrays, [])], views)
            batch = loader._convert(arrays)
            for upload in uploads:
                batch |= loader._receive(upload)
            if results := hooks.steps.results:
                batch[results[0]] = results[1].unpack(batch)
            yield list_pictures(loader, views.gather(batch))


def to_numpy(value: Any) -> NDArray[Any]:
    if hasattr(value, "cpu"):
        value = (value.float() if value.is_floating_point() else value).detach().cpu()
    return np.asarray(value)


def list_pictures(loader: Loader, batch: dict[str, Any]) -> dict[str, Any]:
    """If a last Python step has results of its own, lists the pictures among them as the image."""
    if loader._hooks.steps.results is None:
        return batch
    name, results = loader._hooks.steps.results
    is_one_sample = results.skeleton is None
    pictures = []

    def take(leaf: Any) -> None:
        if hasattr(leaf, "getbands"):  # It is one of Pillow's images.
            leaf = np.asarray(leaf.convert("RGB"))
        if getattr(leaf, "ndim", 0) == (3 if is_one_sample else 4):
            array = to_numpy(leaf)[None] if is_one_sample else to_numpy(leaf)
            if array.shape[1] in _IMAGE_CHANNELS:
                pictures.append(array)
            elif array.shape[3] in _IMAGE_CHANNELS:
                pictures.append(np.moveaxis(array, 3, 1))

    map_leaves(batch[name], take)
    return batch | {name: pictures}
