"""A Hugging Face `Trainer` that reads ordinary datasets from a cache."""

from typing import Any, NamedTuple

import transformers

from dlcache._frameworks.transformers import prepare_for, seed_of
from dlcache._values import Codec
from dlcache.integrations._versions import require_version
from dlcache.torch import from_torch

__all__ = ["Trainer"]

require_version("transformers", transformers.__version__, "4.57")


class _Converted(NamedTuple):
    """The loader of an evaluation set."""

    # What it was made from. This has the id of the dataset, whose == might read all its samples.
    source: tuple[Any, ...]
    # It is held so that no other object gets that id.
    dataset: Any
    loader: Any


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """A `transformers.Trainer` that passes its data loaders through `dlcache.torch.from_torch`.

    Your datasets and your `data_collator` stay as they are. The trainer converts an evaluation
    dataset once, and reuses its loader for later evaluations.

    Args:
        *arguments: The positional arguments of `transformers.Trainer`.
        short_side: Shrinks the cached images until their short side is at most this many pixels.
            By default, they are stored just large enough that the transforms lose no detail.
        codec: How the cache stores pixels. The default is "raw" if that fits the RAM budget and the
            disk, and "packed" otherwise.
        **options: The keyword arguments of `transformers.Trainer`.
    """

    def __init__(
        self,
        *arguments: Any,
        short_side: int | None = None,
        codec: Codec | None = None,
        **options: Any,
    ) -> None:
        self._storage: dict[str, Any] = {"short_side": short_side, "codec": codec}
        self._converted: dict[str, _Converted] = {}
        super().__init__(*arguments, **options)

    def _get_dataloader(self, dataset: Any, **options: Any) -> Any:
        # Converting reads the whole dataset, which is too slow to repeat for each evaluation.
        name = options.get("dataloader_key")
        source = (
            id(dataset),
            getattr(dataset, "_fingerprint", None),
            self.data_collator,
            options["batch_size"],
        )
        if name in self._converted and self._converted[name].source == source:
            return prepare_for(self, self._converted[name].loader)

        def convert(stock: Any) -> Any:
            return prepare_for(self, from_torch(stock, seed=seed_of(self), **self._storage))

        # Trainer makes its DataLoader and prepares it in one expression.
        self.accelerator.prepare = convert
        try:
            loader = super()._get_dataloader(dataset, **options)
        finally:
            del self.accelerator.prepare
        if name is not None:
            self._converted[name] = _Converted(source, dataset, loader)
        return loader
