"""The loader that `create_loader` returns."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import torch.distributed
from timm.data import AugMixDataset, FastCollateMixup
from torch.utils.data import default_collate

import dlcache.torch
from dlcache import _frameworks
from dlcache._from_torch.fingerprint import fingerprint
from dlcache._loader import SEED_LIMIT
from dlcache._process_group import process_group
from dlcache._python_steps import StartsAs
from dlcache.integrations._notices import NotNativeError, notice
from dlcache.integrations.timm import _folders
from dlcache.integrations.timm._prefetcher import Prefetcher, torch_loader_of
from dlcache.integrations.timm._validation import ValidationSampler

# These attributes are the native loader's.
_FORWARDED = ("batch_sampler", "batch_size", "close", "config", "num_workers", "stats", "steps")


class AugMixSplits:
    """The Python step that gives the clean image and its augmented versions."""

    def __init__(self, dataset: Any) -> None:
        self._augment, self._finish = dataset.augmentation, dataset.normalize
        self._count = dataset.num_splits

    def __call__(self, image: Any) -> tuple[Any, ...]:
        versions = [image, *(self._augment(image) for _ in range(self._count - 1))]
        return tuple(map(self._finish, versions))


def _with_numbers(collate: Any, samples: list[Any]) -> Any:
    return collate([(image, int(label)) for image, label in samples])


class Sampler:
    """What `loader.sampler` is. Its `set_epoch` names the epoch of the order and of the draws."""

    def __init__(self, loader: "Loader") -> None:
        self._loader, self.set_epoch = loader, loader.set_epoch

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader")._order, name)

    def __len__(self) -> int:
        return len(self._loader._order)

    def __iter__(self) -> Iterator[int]:
        loader = self._loader
        yield from loader._order if loader._is_distributed else loader._native.sampler


class Loader:
    """Gives the batches of the loader `stock`, which timm has made from `arguments`."""

    def __init__(self, stock: Any, arguments: Mapping[str, Any], short_side: int | None) -> None:
        inner = torch_loader_of(stock)
        self.dataset, self.collate_fn = inner.dataset, inner.collate_fn
        self.drop_last, self._batch_size = inner.drop_last, inner.batch_size
        self._prefetcher = None if inner is stock else Prefetcher(stock, arguments)
        self._pins = self._prefetcher is None and bool(inner.pin_memory)
        self._is_training, self._is_distributed = arguments["is_training"], arguments["distributed"]
        self._short_side = short_side
        self._order = inner.sampler
        self._rank = self._order.rank if self._is_distributed else 0
        if self._is_distributed and not self._is_training:
            self._order = ValidationSampler(len(self.dataset), self._rank, self._order.num_replicas)
        self._open(self._draw_seed())
        self.sampler = Sampler(self)

    def _draw_seed(self) -> int:
        """Rank r has rank 0's seed plus r, so that it can load a state that another has saved."""
        seed = [int(torch.randint(SEED_LIMIT // 2, (), device="cpu"))]
        if self._is_distributed and self._is_training:
            torch.distributed.broadcast_object_list(seed)
        return seed[0] + self._rank

    def _open(self, seed: int) -> None:
        collate = self.collate_fn if self._prefetcher is None else self._prefetcher.collate
        options = {"drop_last": self.drop_last, "pin_memory": self._pins}
        options |= (
            {"sampler": self._order} if self._is_distributed else {"shuffle": self._is_training}
        )
        # These are the native steps that follow the transforms. None means that `collate` runs.
        self._last_steps = None
        self._folder = self.dataset.dataset if type(self.dataset) is AugMixDataset else self.dataset
        if not _folders.is_folder(self._folder):
            self._folder = None
            original = torch.utils.data.DataLoader(
                self.dataset, self._batch_size, collate_fn=collate, **options
            )
            self._native = dlcache.torch.from_torch(
                original, short_side=self._short_side, seed=seed
            )
            return

        data = _folders.cache(
            self._folder, [self._folder.transform], self._short_side, exact=not self._is_training
        )
        try:
            self._last_steps = self._native_last_steps()
        except NotNativeError as lack:
            notice(
                f"{lack} is not supported natively, so batches are collated in Python on the "
                "training thread"
            )
            options["collate_fn"] = functools.partial(_with_numbers, collate)
        else:
            if self._prefetcher is not None and self._prefetcher.device.type == "cuda":
                options["device"] = self._prefetcher.device
        self._native = dlcache.torch.DataLoader(
            data,
            self._batch_size,
            seed=seed,
            transforms=self._transforms(),
            output=("image", "label"),
            distributed=False,
            **options,
        )
        self._opened_with = self._dataset_state()
        if in_python := [name for name, place in self._native.steps() if place == "python"]:
            notice(
                "these transforms are not supported natively, so they run in Python: "
                f"{', '.join(in_python)}"
            )

    def _native_last_steps(self) -> list[Any]:
        if self._folder is not self.dataset:
            raise NotNativeError("`num_aug_splits`")
        if self._prefetcher is not None:
            return self._prefetcher.steps()
        if self.collate_fn is not default_collate:
            raise NotNativeError("a custom `collate_fn`")
        return []

    def _transforms(self) -> list[Any]:
        splits = [] if self._folder is self.dataset else [AugMixSplits(self.dataset)]
        return [StartsAs("pil"), self._folder.transform, *splits, *(self._last_steps or ())]

    def _dataset_state(self) -> Any:
        settings = [
            {name: value for name, value in vars(one).items() if name not in ("dataset", "reader")}
            for one in (self.dataset, self._folder)
        ]
        return fingerprint(settings), hash(tuple(self._folder.reader.samples))

    def _follow_dataset(self) -> None:
        """Applies the program's changes to the samples or the transform, as `from_torch` does."""
        if self._folder is not None and self._dataset_state() != self._opened_with:
            state = self._native.state_dict()
            self._open(state["seed"])
            self._native.set_epoch(state["epoch"])

    def _follow_mixing(self) -> None:
        if self._last_steps and repr(steps := self._native_last_steps()) != repr(self._last_steps):
            self._last_steps = steps
            self._native.set_transforms(self._transforms())

    @property
    def mixup_enabled(self) -> bool:
        return isinstance(self.collate_fn, FastCollateMixup) and self.collate_fn.mixup_enabled

    @mixup_enabled.setter
    def mixup_enabled(self, enabled: bool) -> None:
        if isinstance(self.collate_fn, FastCollateMixup):
            self.collate_fn.mixup_enabled = enabled
            self._follow_mixing()

    def __getattr__(self, name: str) -> Any:
        if name in _FORWARDED:
            return getattr(self._native, name)
        raise AttributeError(f"dlcache's loader for timm has no attribute {name!r}")

    def __len__(self) -> int:
        whole, rest = divmod(len(self._order), self._batch_size)
        return int(whole + (rest > 0 and not self.drop_last))

    def __iter__(self) -> Iterator[Any]:
        self._require_no_division()
        self._follow_dataset()
        self._follow_mixing()
        return map(self._finish, self._native)

    def _require_no_division(self) -> None:
        """Without the prefetcher timm gives a torch loader, which a framework would divide."""
        is_whole = self._is_training and not self._is_distributed and self._prefetcher is None
        group = process_group() if is_whole and _frameworks.any_imported() else None
        if group and group.get_world_size() > 1:
            raise ValueError(
                "Lightning, Accelerate and Transformers cannot shard this loader across ranks, so "
                "every rank would train on all the samples. Call create_loader with "
                "distributed=True after the process group has been initialised"
            )

    def _finish(self, batch: Any) -> Any:
        if self._last_steps is None:
            return batch
        if self._prefetcher is None:
            return list(batch)  # So does `default_collate`.
        # The native loader has uploaded them already, unless the device is of another kind.
        return tuple(tensor.to(self._prefetcher.device) for tensor in batch)

    def set_epoch(self, epoch: int) -> None:
        self._native.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The loader's place in its run, which any rank can load."""
        state: dict[str, Any] = self._native.state_dict()
        return state | {"seed": state["seed"] - self._rank}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._follow_dataset()
        self.set_epoch(state["epoch"])  # timm's samplers shuffle by it.
        self._native.load_state_dict({**state, "seed": state["seed"] + self._rank})
