"""Compiling from Python, in one piece or in parts."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from dlcache import _command, _core, _values
from dlcache._sources import link, objects, workers
from dlcache._sources.python_datasets import Given
from dlcache._writer import checked_schema
from dlcache.fields import Field


def _path_text(path: _values.PathLike | None) -> str | None:
    """A relative path stays relative, since it may start at the source's folder."""
    if path is None:
        return None
    text = os.fsdecode(_values.encode_path(path))
    return os.path.join(".", text) if text.startswith("-") else text


def _comma_list(items: Sequence[object] | None) -> str | None:
    return items if items is None or isinstance(items, str) else ",".join(map(str, items))


def build(
    source: Any,
    cache: _values.PathLike,
    *,
    format: str | None = None,
    images: _values.PathLike | None = None,
    masks: _values.PathLike | None = None,
    depth: _values.PathLike | None = None,
    targets: _values.PathLike | None = None,
    labels: _values.PathLike | None = None,
    splits: _values.PathLike | None = None,
    mask_colors: _values.PathLike | None = None,
    mask_threshold: int | None = None,
    path_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    split_column: str | None = None,
    label_separator: str | None = None,
    label_type: Literal["class", "multi", "real", "none"] | None = None,
    image_column: str | None = None,
    mask_column: str | None = None,
    box_format: str | None = None,
    fps: float | None = None,
    frame_step: int | None = None,
    schema: Mapping[str, Field] | None = None,
    classes: Sequence[str] | None = None,
    num_workers: int | None = None,
    class_order: Literal["text", "numeric"] | None = None,
    short_side: int | None = None,
    long_side: int | None = None,
    size: str | None = None,
    interpolation: Literal["area", "bilinear", "bicubic", "lanczos", "nearest-exact"] | None = None,
    channels: Literal["rgb", "gray", "all"] | None = None,
    background: Literal["white", "black"] | None = None,
    bands: Sequence[int] | None = None,
    nodata: float | Literal["nan"] | None = None,
    dtype: Any = None,
    tile: int | None = None,
    codec: _values.Codec | None = None,
    quality: int | None = None,
    on_error: Literal["fail", "skip"] | None = None,
    jobs: int | None = None,
    prune: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
    part: tuple[int, int] | str | None = None,
    max_pixels: int | None = None,
) -> dict[str, Any]:
    """Compiles a dataset into a cache, as the command `dlcache build` does.

    Most arguments are options of that command, and `dlcache build --help` describes them in full.
    An argument that is None has the command's default. If the cache exists, only what has changed
    is compiled again. Progress goes to standard error.

    Args:
        source: The path of a dataset's folder, label file or archive. It may also be a dataset in
            Python: a map-style dataset, an iterable of samples, a Hugging Face dataset, or a dict
            with a map-style dataset for each split, such as `{"train": a, "val": b}`.
        cache: The folder to write. It must be new, empty, or a cache to update.
        format: The layout of the source, such as "coco". By default it is detected.
        images: The folder of the images, or a pattern such as `"raw/{}.jpg"`.
        masks: The folder of the segmentation masks, or a pattern such as `"gt/{}_mask.png"`.
        depth: The folder or pattern of the depth maps.
        targets: The folder or pattern of the target images, as for super-resolution.
        labels: The label file, or the folder of label files.
        splits: The folder or pattern of split lists such as `train.txt`.
        mask_colors: A CSV file that names the colours of colour-coded masks, or "auto" to number
            the colours.
        mask_threshold: Grey levels of a mask from this value up become 1, and the others become 0.
        path_column: The column of a label table that holds the images' paths or ids.
        label_column: The column of a table that holds the labels, or a list of such columns.
        split_column: The column of a table that holds each row's split.
        label_separator: The text between several labels in one cell of a table.
        label_type: How to read a table's labels: as one "class", as "multi" (several classes), as
            "real" numbers, or "none". By default this is detected from the values.
        image_column: The column of a Parquet file or Hugging Face dataset that holds the images.
        mask_column: The column of such a dataset that holds the masks.
        box_format: The format of the boxes in a Parquet file or a Python dataset: "xyxy", "xywh" or
            "cxcywh". Put "relative-" before it if the numbers are fractions of the image's size.
            The boxes are then converted, checked and clipped.
        fps: Keeps at most this many frames of each second of a video.
        frame_step: Keeps every Nth frame of a video.
        schema: For a Python dataset, the fields to store, by name, in place of the inferred ones. A
            field takes the sample's value of the same name. The remaining fields take the values of
            a tuple in order. Values that have no field are not stored.
        classes: For a Python dataset, the class names in the order of their labels. A sample may
            then use a name as its label. The default is the dataset's own `classes`, unless the
            dataset has a `target_transform` or boxes.
        num_workers: For a Python dataset, the number of forked processes that call `__getitem__`.
            The default is `jobs`. With 0, the calling thread reads the samples, which is necessary
            if the dataset uses CUDA. An iterable is always read by the calling thread.
        class_order: Sorts the class names as "text", where "10" comes before "2" as in torchvision,
            or in "numeric" order.
        short_side: Resizes each image so that its short side has this many pixels.
        long_side: Resizes each image so that its long side has this many pixels.
        size: Stretches each image to "WIDTHxHEIGHT", such as "640x480". A pair of numbers is not
            accepted, because torch and OpenCV read it in opposite orders.
        interpolation: The filter for resizing. The default, "area", is the only one that
            antialiases.
        channels: Stores "rgb", "gray", or "all" of the files' own channels, including alpha.
        background: The colour that shows through transparent pixels. By default alpha is dropped.
        bands: The bands to store, in order. They count from 1, as in GDAL.
        nodata: Rewrites each file's nodata pixels to this value, and records the value.
        dtype: Stores pixels as uint8, uint16 or float32. The default is the files' own type.
        tile: Stores images and masks as square tiles of this side, for reading windows.
        codec: How pixels are stored. "raw" is the default and the fastest to load. "packed" and
            "zstd" are lossless, and "jpeg" is lossy.
        quality: The quality of the "jpeg" codec, from 1 to 100. The default is 90.
        on_error: Whether unreadable files and bad labels "fail" the build, which is the default, or
            the build should "skip" them.
        jobs: The number of images that are decoded at once. The default is the number of usable
            cores.
        prune: Deletes the shards of earlier builds. Use it only when no job is reading them.
        overwrite: Allows the build to replace a cache that is not an earlier build of this dataset,
            such as one that a `Writer` made or one that has no key in common with the source.
        dry_run: Only estimates the size and the build time with each codec, and writes no cache.
        quiet: Prints no progress or notices.
        part: Compiles only part K of N, passed as `(K, N)` or "K/N". K counts from 0. Call `merge`
            when all parts are built.
        max_pixels: Rejects images that have more pixels than this.

    Returns:
        The dict that `dlcache build --json` prints. It has keys such as "samples", "splits",
        "classes" and "bytes".

    Raises:
        ValueError: An option is invalid, or does not apply to this source.
        dlcache.Error: The source cannot be read, or the cache cannot be written.
    """
    if not isinstance(size, str | None):
        raise TypeError(f'size must be a string "WIDTHxHEIGHT", such as "640x480", not {size!r}')
    values = {
        "format": format,
        "images": _path_text(images),
        "masks": _path_text(masks),
        "depth": _path_text(depth),
        "targets": _path_text(targets),
        "labels": _path_text(labels),
        "splits": _path_text(splits),
        "mask-colors": _path_text(mask_colors),
        "mask-threshold": mask_threshold,
        "path-column": path_column,
        "label-column": _comma_list(label_column),
        "split-column": split_column,
        "label-separator": label_separator,
        "label-type": label_type,
        "image-column": image_column,
        "mask-column": mask_column,
        "box-format": box_format,
        "fps": fps,
        "frame-step": frame_step,
        "class-order": class_order,
        "short-side": short_side,
        "long-side": long_side,
        "size": size,
        "interpolation": interpolation,
        "channels": channels,
        "background": background,
        "dtype": None if dtype is None else _values.dtype_name(dtype),
        "bands": _comma_list(bands),
        "nodata": nodata,
        "tile": tile,
        "max-pixels": max_pixels,
        "codec": codec,
        "quality": quality,
        "on-error": on_error,
        "jobs": jobs,
        "part": "/".join(map(str, part)) if isinstance(part, tuple | list) else part,
    }
    flags = {"prune": prune, "overwrite": overwrite, "dry-run": dry_run, "quiet": quiet}
    if isinstance(source, str | bytes | os.PathLike):
        if schema is not None or classes is not None or num_workers is not None:
            raise ValueError(
                "schema, classes and num_workers apply only to a Python dataset, but the source "
                "is a path. Remove those arguments"
            )
        return _command.run("build", [source, cache], values, flags)
    given = Given(
        None if schema is None else checked_schema(schema), _values.class_names(classes), box_format
    )
    return _build_object(source, cache, given, num_workers, values, flags)


def _build_object(
    source: Any,
    cache: _values.PathLike,
    given: Given,
    num_workers: int | None,
    values: dict[str, Any],
    flags: Mapping[str, bool],
) -> dict[str, Any]:
    if num_workers is not None and (type(num_workers) is not int or num_workers < 0):
        raise ValueError(f"num_workers must be an integer of 0 or more, not {num_workers!r:.80}")
    # Each job waits for one worker's answer, so more workers need as many jobs.
    jobs = _command.count_of(values["jobs"], max(_core.usable_cores(), num_workers or 0))
    values = values | {"jobs": jobs if values["jobs"] is None else values["jobs"]}
    try:
        served = objects.serve_object(
            source, given, forks=num_workers != 0, has_parts=values["part"] is not None, jobs=jobs
        )
    except link.RefusalError as refusal:
        raise ValueError(refusal.as_arguments()) from None
    if served.mode != "threads":
        for option in ("image-column", "mask-column", "label-column"):
            if values[option] is not None:
                raise ValueError(
                    f"{option.replace('-', '_')} applies only to tables. To choose the fields of "
                    "this dataset, pass schema="
                )
    command = _command.words("build", [cache], values, flags, served.name)
    return workers.run_served(command, served.handle, served.mode, num_workers or jobs)


def merge(
    cache: _values.PathLike,
    *,
    jobs: int | None = None,
    quick: bool = False,
    prune: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """Joins the parts that `build(..., part=...)` has compiled, as `dlcache merge` does.

    Call it from one process, after every part has been built. It copies no pixels.

    Args:
        cache: The folder that the parts were built into.
        jobs: The number of files that are checked at once. The default is the number of usable
            cores.
        quick: Checks only the indexes and annotations. By default every byte is read and checked.
        prune: Deletes the shards of earlier builds. Use it only when no job is reading them.
        overwrite: Allows the merge to replace a cache that is not an earlier build of this dataset.
            Each part must have been built with `overwrite=True` too.
        quiet: Prints no progress or notices.

    Returns:
        The dict that `dlcache merge --json` prints.

    Raises:
        dlcache.Error: A part is missing or damaged, or the parts do not belong together.
    """
    flags = {"quick": quick, "prune": prune, "overwrite": overwrite, "quiet": quiet}
    return _command.run("merge", [cache], {"jobs": jobs}, flags)
