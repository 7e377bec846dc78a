"""DeepLabCut's own dataset and transforms, on cached pixels."""

import dataclasses
import math
import os
from collections.abc import Iterator
from typing import Any

import torch
from deeplabcut.pose_estimation_pytorch import PoseDataset

import dlcache
from dlcache.integrations._reuse import TorchBatches
from dlcache.integrations.deeplabcut._frames import Split

# Each is a process with its own copy of the trainer.
_MOST_AUTOMATIC_WORKERS = 16


class _CachedDataset(PoseDataset):  # type: ignore[misc]
    """The base takes pixels only from a path. It is given an uncompressed file in memory."""

    def __init__(self, stock: Any, split: Split) -> None:
        super().__init__(**{f.name: getattr(stock, f.name) for f in dataclasses.fields(stock)})
        self._pixels = split.data
        self._rows = {frame.path: row for row, frame in enumerate(split.frames)}

    def __getitem__(self, index: int) -> dict[str, Any]:
        path = super()._get_data_based_on_task(index)[0]
        pixels = self._pixels.read(self._rows[path], "image")
        with open(os.memfd_create("frame"), "wb") as file:
            file.write(b"P6 %d %d 255\n" % (pixels.shape[1], pixels.shape[0]))
            file.write(pixels.data)
            file.flush()
            self._file = f"/proc/self/fd/{file.fileno()}"
            return {**super().__getitem__(index), "path": path}

    def _get_data_based_on_task(self, index: int) -> tuple[Any, ...]:
        return self._file, *super()._get_data_based_on_task(index)[1:]


class FallbackBatches:
    """`reason` names what the native path lacks. The options are those of a dlcache loader."""

    def __init__(
        self,
        stock: Any,
        split: Split,
        reason: str,
        collate: Any,
        *,
        batch_size: int = 1,
        shuffle: bool = False,
        num_workers: int | None = 0,
        persistent_workers: bool = False,
        prefetch_factor: int | None = None,
        pin_memory: bool = False,
    ) -> None:
        self._reason = reason
        self.dataset = _CachedDataset(stock, split)
        with dlcache.Loader(
            split.data,
            num_workers=num_workers,
            prefetch_factor=prefetch_factor,
            persistent_workers=False,
            distributed=False,
        ) as checked:
            workers = checked.num_workers
        if num_workers is None:
            workers = min(workers, _MOST_AUTOMATIC_WORKERS)
        self._loader = TorchBatches(
            self.dataset,
            batch_size=batch_size,
            shuffle=shuffle,
            collate_fn=collate,
            num_workers=workers,
            persistent_workers=persistent_workers and workers > 0,
            # torch counts them for each worker.
            prefetch_factor=prefetch_factor and math.ceil(prefetch_factor / workers),
            pin_memory=pin_memory,
        )

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._loader)

    def config(self) -> dict[str, Any]:
        loader = self._loader.described
        return {
            "native": False,
            "reason": self._reason,
            "batch_size": loader.batch_size,
            "num_workers": loader.num_workers,
            "persistent_workers": loader.persistent_workers,
            "prefetch_factor": loader.prefetch_factor
            and loader.prefetch_factor * loader.num_workers,
            "pin_memory": loader.pin_memory and torch.cuda.is_available(),
        }

    def close(self) -> None:
        """torch ends the workers when their loader goes."""
        del self._loader
