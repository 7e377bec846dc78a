"""What timm does to a batch after the transforms: it mixes, uploads, normalises and erases."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from timm.data import FastCollateMixup
from timm.data.loader import PrefetchLoader, adapt_to_chs, fast_collate

from dlcache import transforms as T
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._versions import require_known

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_MIXING = (
    "mixup_alpha", "cutmix_alpha", "cutmix_minmax", "prob", "mix_prob", "switch_prob", "mode",
    "label_smoothing", "num_classes", "mixup_enabled",
)  # fmt: skip


def torch_loader_of(stock: Any) -> Any:
    return stock.loader if isinstance(stock, PrefetchLoader) else stock


def _native_mixing(mixup: Any) -> T.Transform:
    require_known(mixup, _MIXING, correct_lam=True, multi_label=False)
    if mixup.mode not in ("batch", "pair", "elem"):
        raise NotNativeError(f"FastCollateMixup with mode={mixup.mode!r:.80}")
    return T.MixBatch(
        mixup.mixup_alpha,
        mixup.cutmix_alpha,
        mixup.cutmix_minmax,
        mixup.mix_prob if mixup.mixup_enabled else 0,
        mixup.switch_prob,
        mixup.mode,
        label_smoothing=mixup.label_smoothing,
        num_classes=mixup.num_classes,
    )


class Prefetcher:
    """Does the work of timm's `PrefetchLoader` and of the `collate_fn` beneath it."""

    def __init__(self, stock: Any, arguments: Mapping[str, Any]) -> None:
        self._stock = stock
        self._collate = stock.loader.collate_fn
        self.device: torch.device = stock.device
        # The prefetcher's own tensors are rounded to the images' dtype.
        self._statistics = [
            adapt_to_chs(arguments[name], stock.mean.numel()) for name in ("mean", "std")
        ]

    def steps(self) -> list[Any]:
        """Returns native steps that follow the transforms, or raises NotNativeError."""
        dtype, erasing = self._stock.img_dtype, self._stock.random_erasing
        steps: list[Any] = []
        if type(self._collate) is FastCollateMixup:
            steps.append(_native_mixing(self._collate))
        elif self._collate is not fast_collate:
            raise NotNativeError("a custom `collate_fn`")
        if dtype not in _DTYPES:
            raise NotNativeError(f"img_dtype={dtype}")
        steps += [T.ToDtype(dtype, scale=True), T.Normalize(*self._statistics)]
        if erasing is not None:
            if erasing.num_splits > 1:
                raise NotNativeError("`re_split`")
            steps.append(copy.copy(erasing))
            steps[-1].device = "cpu"
        return steps

    def collate(self, samples: list[Any]) -> tuple[Any, Any]:
        """Makes a batch of uint8 samples with timm's own objects, where `steps` cannot."""
        images, targets = map(self._upload, self._collate(samples))
        stock = self._stock
        images = images.to(stock.img_dtype).sub_(stock.mean).div_(stock.std)
        return images if stock.random_erasing is None else stock.random_erasing(images), targets

    def _upload(self, tensor: torch.Tensor) -> torch.Tensor:
        # A copy from memory that is not pinned would make the host wait for the GPU.
        pinned = tensor.pin_memory() if self.device.type == "cuda" else tensor
        return pinned.to(self.device, non_blocking=True)
