"""Uploads a trainer's finished batches to a GPU while the step before them computes.

The YOLO integrations finish a batch on the host: they derive its labels, and Albumentations may
change its images. So they cannot have the native loader upload it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch


class Uploader:
    """Copies batches to one CUDA device on a stream of its own.

    A batch is a dict, a list or a tuple. Its members that are not tensors pass unchanged.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        # torch keeps freed memory apart for each stream, so all epochs share this one.
        self._stream: Any = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        """Each batch is ready on the stream that is current when it is asked for.

        The first batch is given before another is taken, so a look at it takes only that one. From
        then on, the upload of the next batch starts before the present one is given.
        """
        uploads = map(self._start, batches)
        if (first := next(uploads, None)) is None:
            return
        yield self._finish(*first)
        del first
        present = next(uploads, None)
        while present is not None:
            following = next(uploads, None)
            yield self._finish(*present)
            present = following

    def _start(self, batch: Any) -> tuple[Any, Any]:
        """The batch on the device, and the event that follows its copies."""
        # Leaving a stream's context selects the earlier device, which may make a context on it.
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            if isinstance(batch, Mapping):
                moved: Any = {name: self._copy(value) for name, value in batch.items()}
            else:
                moved = type(batch)(map(self._copy, batch))
        return moved, self._stream.record_event()

    def _copy(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        # A copy from memory that is not pinned would make the host wait for the stream.
        return value.pin_memory().to(self._device, non_blocking=True)

    def _finish(self, batch: Any, copied: Any) -> Any:
        current = torch.cuda.current_stream(self._device)
        current.wait_event(copied)
        for value in batch.values() if isinstance(batch, Mapping) else batch:
            if isinstance(value, torch.Tensor):
                # Otherwise a later upload could reuse its memory while a step still reads it.
                value.record_stream(current)
        return batch
