"""The learner's batches, made natively.

Raster Vision's sampler and datasets choose the windows. A grid with a stride of one pixel has every
window as a sample, so the native loaders are handed them as indices.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from rastervision.pytorch_learner.dataset import (
    SemanticSegmentationRandomWindowGeoDataset,
    SemanticSegmentationSlidingWindowGeoDataset,
)
from torch.utils.data import default_collate

from dlcache import Error, views
from dlcache import transforms as T
from dlcache._loader import SEED_LIMIT
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._reuse import Pool
from dlcache.integrations.rastervision import _datasets
from dlcache.integrations.rastervision._scenes import CachedScene
from dlcache.integrations.rastervision._transforms import transform_of, translate
from dlcache.torch import DataLoader

# An epoch may have millions of windows, so they are drawn as it goes, in runs of so many batches.
_FIRST_RUN, _LONGEST_RUN = 32, 1024
# Each of these is the dataset's own `max_sample_attempts`.
_ROUNDS_OF_ATTEMPTS = 20

# A run of batches, and the loaders of images and of masks that have it as their batch sampler.
_Loaders = tuple[list[list[int]], DataLoader, DataLoader]


class WindowLoader:
    """Gives the pairs of images and labels that the torch loader `stock` would, on `device`.

    Raises `NotNativeError` if some setting has no native form.
    """

    def __init__(self, stock: Any, scenes: Mapping[int, CachedScene], device: Any) -> None:
        if stock.collate_fn is not default_collate or stock.worker_init_fn is not None:
            raise NotNativeError("a custom collate_fn or worker_init_fn")
        leaves = _datasets.leaves(stock.dataset)
        if len(leaves) != len(scenes):
            raise NotNativeError("a mix of cached and uncached datasets")
        settings = [_settings(leaf, scenes[id(leaf)]) for leaf in leaves]
        if any(other != settings[0] for other in settings):
            raise NotNativeError("a window size or transform that differs between scenes")
        (height, width), self._image_steps, self._mask_steps = settings[0]

        self.dataset, self.sampler = stock.dataset, stock.sampler
        self.batch_sampler, self.batch_size = stock.batch_sampler, stock.batch_size
        self.num_workers = stock.num_workers
        self._device = device if device.type == "cuda" else None
        self._windows = views.Windows(scenes[id(leaves[0])].data, (height, width), stride=1)
        self._size = height, width
        # The loaders outlive an epoch, since opening their buffers on a GPU is slow.
        self._pool: Pool[_Loaders] = Pool()
        # For each leaf: its stored region, the index of the first window there, and those in a row.
        self._grids: list[tuple[Any, Any, int, int]] = []
        first = 0
        for leaf in leaves:
            region = scenes[id(leaf)].region
            down, across = max(region.height - height, 0) + 1, max(region.width - width, 0) + 1
            self._grids.append((leaf, region, first, across))
            first += down * across

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def __iter__(self) -> Iterator[list[torch.Tensor]]:
        batches = self._draw_batches()
        first = list(itertools.islice(batches, _FIRST_RUN))
        if not first:
            return
        seed = int(torch.randint(SEED_LIMIT, (), device="cpu"))
        with self._pool.borrow(lambda: self._open(first, seed)) as (run, images, masks):
            run[:] = first
            for loader in (images, masks):
                # Each pass restarts the loaders from their first epoch, with a seed of its own.
                loader.set_epoch(0)
                loader.load_state_dict(loader.state_dict() | {"seed": seed, "batches": 0})
            number = 0
            while run:
                images.set_epoch(number)
                masks.set_epoch(number)
                following: list[list[int]] = []
                for x, y in zip(images, masks, strict=True):
                    yield [x["image"], y["mask"][:, 0].long()]
                    following += itertools.islice(
                        batches, 2 if len(following) < _LONGEST_RUN else 0
                    )
                run[:] = following
                number += 1

    def _open(self, first: list[list[int]], seed: int) -> _Loaders:
        run = list(first)
        options: dict[str, Any] = {
            "batch_sampler": run,
            "seed": seed,
            "num_workers": self.num_workers,
            # The next run is not known in advance, so there is nothing to prefetch after this one.
            "persistent_workers": False,
            "device": self._device,
            "distributed": False,
        }
        images = DataLoader(
            self._windows, transforms=self._image_steps, fields=["image"], **options
        )
        masks = DataLoader(self._windows, transforms=self._mask_steps, fields=["mask"], **options)
        return run, images, masks

    def _draw_batches(self) -> Iterator[list[int]]:
        grids = {id(grid[0]): grid[1:] for grid in self._grids}

        def number(index: int) -> int:
            leaf, place = _datasets.locate(self.dataset, int(index))
            sliding = type(leaf) is SemanticSegmentationSlidingWindowGeoDataset
            window = leaf.windows[place] if sliding else _draw_window(leaf)
            region, first, across = grids[id(leaf)]
            if window not in region or window.size != self._size:
                raise Error(
                    f"the window {window} of scene {str(leaf.scene.id)!r} is outside the cached "
                    "region, or has a different size from the other windows. If you changed the "
                    "dataset, call the learner's setup_data() to update the cache"
                )
            return int(first + (window.ymin - region.ymin) * across + window.xmin - region.xmin)

        return ([*map(number, batch)] for batch in self.batch_sampler)


def _draw_window(dataset: Any) -> Any:
    for _ in range(_ROUNDS_OF_ATTEMPTS):
        with contextlib.suppress(StopIteration):  # That would end the epoch without a word.
            return dataset.sample_window()
    raise Error(
        f"no window of {dataset.min_size} px was found in the AOI of scene "
        f"{str(dataset.scene.id)!r}. Enlarge the AOI, or set within_aoi=False"
    )


def _settings(dataset: Any, scene: CachedScene) -> tuple[Any, ...]:
    """The windows' size, and the transforms of images and of masks."""
    if type(dataset) is SemanticSegmentationSlidingWindowGeoDataset:
        sizes = {tuple(window.size) for window in dataset.windows}
    elif type(dataset) is SemanticSegmentationRandomWindowGeoDataset:
        sizes = {tuple(dataset.min_size), tuple(side - 1 for side in dataset.max_size)}
    else:
        raise NotNativeError(type(dataset).__name__)
    if len(sizes) > 1:
        raise NotNativeError("a range of window sizes")
    if scene.transformers:
        raise NotNativeError(type(scene.transformers[0]).__name__)
    if dataset.return_window or not dataset.to_pytorch:
        raise NotNativeError("return_window=True or to_pytorch=False")
    image = scene.data.fields["image"]
    if image.kind != "image":
        raise NotNativeError(f"imagery with the dtype {image.dtype}")
    transform = transform_of(dataset)
    cast = T.ToDtype("float32", scale=bool(dataset.normalize) and np.dtype(image.dtype).kind == "u")
    return (
        sizes.pop(),
        [*translate(transform, for_mask=False), cast],
        translate(transform, for_mask=True),
    )
