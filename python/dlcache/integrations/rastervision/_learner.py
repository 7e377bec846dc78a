"""The learner, and its choice of a loader."""

from typing import Any

from rastervision import pytorch_learner
from torch.utils.data import DataLoader

from dlcache.integrations._notices import NotNativeError, notice_fallback
from dlcache.integrations.rastervision import _datasets
from dlcache.integrations.rastervision._loader import WindowLoader
from dlcache.integrations.rastervision._scenes import cache_scenes

# The options of a torch loader that say how its batches are made, and not which.
_WORKER_OPTIONS = (
    "collate_fn", "generator", "multiprocessing_context", "num_workers", "persistent_workers",
    "pin_memory", "prefetch_factor", "timeout", "worker_init_fn",
)  # fmt: skip


class SemanticSegmentationLearner(pytorch_learner.SemanticSegmentationLearner):  # type: ignore[misc]
    """Raster Vision's `SemanticSegmentationLearner`, with data loaders that read from a cache.

    It takes the same arguments as its base class. It writes one cache for each split on first use,
    and later reads again only the scenes that have changed. Its weights and its model bundle load
    without dlcache. If you change a dataset after creating the learner, call `setup_data()`.
    """

    def build_dataloader(self, split: str, distributed: bool | None = None, **kwargs: Any) -> Any:
        stock = super().build_dataloader(split, distributed, **kwargs)
        scenes = cache_scenes(_datasets.leaves(stock.dataset), split)
        if not scenes:
            return stock
        try:
            return WindowLoader(stock, scenes, self.device)
        except NotNativeError as error:
            notice_fallback(error)
        return DataLoader(
            _datasets.on_cached_pixels(stock.dataset, scenes),
            stock.batch_size,
            sampler=stock.sampler,
            drop_last=stock.drop_last,
            **{name: getattr(stock, name) for name in _WORKER_OPTIONS},
        )

    # These two hand batches to Matplotlib, which cannot read a GPU's memory.

    def plot_dataloader(self, dl: Any, *args: Any, **kwargs: Any) -> Any:
        return super().plot_dataloader(_on_the_host(dl), *args, **kwargs)

    def predict_dataloader(self, dl: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict_dataloader(_on_the_host(dl), *args, **kwargs)


def _on_the_host(loader: Any) -> Any:
    if isinstance(loader, WindowLoader):
        return ((x.cpu(), y.cpu()) for x, y in loader)
    return loader
