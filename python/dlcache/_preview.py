"""Contact sheets. The command draws them all, from a temporary cache if there is no other."""

import base64
import html
import importlib
import operator
import os
import pathlib
import sys
import tempfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from dlcache import _command, _values, fields
from dlcache._concat import as_dataset
from dlcache._dataset import Dataset
from dlcache._loader import Loader
from dlcache._plural import counted
from dlcache._preview_batches import list_pictures, peek_fields
from dlcache._preview_samples import ShownSample, take_samples
from dlcache._writer import Writer

_MAX_COUNT = 1024


class Preview:
    """A contact sheet, as `preview` returns it. A notebook displays it as an image.

    Attributes:
        png: The sheet, as the bytes of a PNG file.
        images: A dict for each image on the sheet. It has the image's "index", "key", "field" and
            "caption", and its position as "x", "y", "width" and "height".
    """

    def __init__(self, png: bytes, images: list[dict[str, Any]]) -> None:
        self.png, self.images = png, images

    def save(self, path: _values.PathLike) -> None:
        """Writes the sheet to `path`, which must end in `.png`."""
        name = os.fsdecode(path)
        if not name.lower().endswith(".png"):
            raise ValueError(f"cannot save the preview as {name!r}: the path must end in .png")
        pathlib.Path(name).write_bytes(self.png)

    def __repr__(self) -> str:
        return (
            f'<Preview of {counted(len(self.images), "image")}. To see it, call save("sheet.png")>'
        )

    def _repr_png_(self) -> bytes:
        return self.png

    def _repr_html_(self) -> str:
        captions = html.escape("; ".join(image["caption"] for image in self.images))
        data = base64.b64encode(self.png).decode()
        return f'<img alt="{captions}" style="max-width: 100%" src="data:image/png;base64,{data}">'


def preview(
    source: _values.PathLike | Dataset | Loader,
    *,
    count: int = 16,
    seed: int | None = None,
    long_side: int = 320,
    split: str | None = None,
    transforms: Any = None,
) -> Preview:
    """Draws samples with their annotations on a contact sheet, as `dlcache preview` does.

    Args:
        source: A cache's folder, a dataset or a loader. Samples of a folder or a dataset are picked
            at random. A loader shows the first samples of its next batch, and does not advance.
            They appear as the model gets them, after all transforms and any `map`, but before
            `collate_fn`.
        count: The maximum number of samples to show, up to 1,024. Each frame of a clip counts as
            one sample.
        seed: Decides which samples are picked and what the transforms draw. The default is 0. A
            loader uses its own seed.
        long_side: The long side of each image on the sheet, in pixels.
        split: The split to show, if `source` is a folder. The default is "train", or every sample
            if the cache has no such split.
        transforms: Transforms to apply to the samples, in any form that a loader accepts. A loader
            uses its own transforms.

    Returns:
        An object that a notebook displays as an image. Its `save(path)` method writes a PNG file,
        and its `png` attribute holds the bytes of that file. Its `images` attribute has a dict for
        each image, with its "index", "key", "field" and "caption", and its position on the sheet as
        "x", "y", "width" and "height".
    """
    if not 1 <= operator.index(count) <= _MAX_COUNT:
        raise ValueError(f"count must be from 1 to {_MAX_COUNT}, not {count}")
    is_path = isinstance(source, str | bytes | os.PathLike)
    if split is not None and not is_path:
        raise ValueError(
            "split applies only to a cache's folder. For a dataset or a loader, choose the split "
            "when you open the Dataset"
        )
    if isinstance(source, Loader):
        if seed is not None or transforms is not None:
            raise ValueError(
                "seed and transforms do not apply to a loader, which has its own. To try others, "
                "pass loader.dataset instead"
            )
        return _draw_copies(_take(source, peek_fields(source), count), source._dataset, long_side)
    if not isinstance(source, str | bytes | os.PathLike):
        data = as_dataset(source)
    elif transforms is None:
        return _draw(source, {"count": count, "seed": seed, "split": split}, long_side)
    else:
        if split is None and "train" in Dataset(source, None, cache="disk").splits:
            split = "train"
        data = Dataset(source, split, cache="disk")

    # One sample to a batch, so that images may differ in size.
    kind = importlib.import_module("dlcache.torch").DataLoader if "torch" in sys.modules else Loader
    with kind(data, 1, True, seed=seed or 0, transforms=transforms, num_workers=0) as loader:
        samples = _take(loader, (list_pictures(loader, batch) for batch in loader), count)
    return _draw_copies(sorted(samples, key=lambda sample: sample.index), data, long_side)


def _take(loader: Loader, batches: Iterable[dict[str, Any]], count: int) -> list[ShownSample]:
    samples = []
    for batch in batches:
        samples += take_samples(loader, batch, count)
        count -= len(batch["index"]) * (loader._dataset._frames or 1)
        if count <= 0:
            break
    return samples


def _draw(cache: _values.PathLike, options: dict[str, Any], long_side: int) -> Preview:
    with tempfile.TemporaryDirectory(prefix="dlcache-") as folder:
        sheet = pathlib.Path(folder, "sheet.png").absolute()
        options = options | {"output": sheet, "long-side": long_side}
        images = _command.run("preview", [cache], options, {})["images"]
        return Preview(sheet.read_bytes(), images)


def _list_classes(samples: list[ShownSample], data: Dataset) -> list[str]:
    """A label that the dataset does not name is called by its number."""
    count = len(data.classes)
    for sample in samples:
        for name, field in sample.schema.items():
            if field.kind == "label":
                count = max(count, int(np.max(sample.values[name], initial=0)) + 1)
            elif field.kind == "target" and data.fields[name].kind == "label":
                count = max(count, len(sample.values[name]))
    return data.classes + [str(label) for label in range(len(data.classes), count)]


def _draw_copies(samples: list[ShownSample], data: Dataset, long_side: int) -> Preview:
    if not samples:
        raise ValueError("there are no samples to show")
    schema, name_field = samples[0].schema, "name"
    while name_field in schema:
        name_field += "_"
    has_labels = any(data.fields[name].kind == "label" for name in schema if name in data.fields)
    classes = _list_classes(samples, data) if has_labels else data.classes
    with tempfile.TemporaryDirectory(prefix="dlcache-") as folder:
        with Writer(folder, schema | {name_field: fields.Text()}, classes=classes) as out:
            for sample in samples:
                out.add(sample.values | {name_field: sample.name}, key=sample.key)
        if len(samples) > _MAX_COUNT:
            raise ValueError(
                f"the sheet would have more than {_MAX_COUNT} images. Pass a lower count"
            )
        sheet = _draw(folder, {"count": len(samples), "name-field": name_field}, long_side)
    for image in sheet.images:
        image["index"] = samples[image["index"]].index
    return sheet
