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
    """Runs `dlcache build` with these options, and returns what its `--json` prints.

    `source` is a path, a map-style dataset, an iterable of samples, a Hugging Face dataset, or a
    dict with a dataset for each split. For those, `schema` replaces the inferred fields, and
    `classes` names the labels. `__getitem__` runs in `num_workers` forked processes, which are as
    many as `jobs` by default, or with 0 in this one.

    None leaves an option at the command's default. `size` is "WIDTHxHEIGHT", as there; a pair would
    be height and width to torch users, and width and height to OpenCV's. `part` is `(K, N)` or
    "K/N", where K counts from 0; `merge` then joins the parts. `bands` count from 1.

    A cache that a `Writer` made, or that has no key in common with the source, is replaced only
    with `overwrite=True`.
    """
    if not isinstance(size, str | None):
        raise TypeError(f'size must be "WIDTHxHEIGHT", such as "640x480", not {size!r}')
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
                "schema, classes and num_workers are for a dataset in Python, not a path"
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
        raise ValueError(f"num_workers must be a whole number from 0 up, not {num_workers!r:.80}")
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
                    f"{option.replace('-', '_')} is for tables. For this dataset, give a schema"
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
    """Runs `dlcache merge` with these options, and returns what its `--json` prints.

    One process calls it, after every part has been built. `overwrite` is as for `build`.
    """
    flags = {"quick": quick, "prune": prune, "overwrite": overwrite, "quiet": quiet}
    return _command.run("merge", [cache], {"jobs": jobs}, flags)
