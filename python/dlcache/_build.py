"""Compiling from Python. The executable does it, so a training process never loads OpenCV."""

import json
import os
import pathlib
import signal
import subprocess
from typing import Any, Literal

from dlcache import _core, _values

EXECUTABLE = pathlib.Path(_core.__file__).with_name("bin") / "dlcache"
_WRONG_USAGE = 2
_Format = Literal[
    "classes", "splits", "images", "yolo", "coco", "voc", "deeplabcut", "masks", "csv"
]


def _absolute(path: _values.PathLike) -> str:
    """An absolute path cannot be taken for an option."""
    return os.path.join(os.getcwd(), os.fsdecode(_values.encode_path(path)))


def build(
    source: _values.PathLike,
    cache: _values.PathLike,
    *,
    format: _Format | None = None,
    images: _values.PathLike | None = None,
    mask_colors: _values.PathLike | None = None,
    class_order: Literal["text", "numeric"] | None = None,
    short_side: int | None = None,
    long_side: int | None = None,
    size: str | None = None,
    interpolation: Literal["area", "bilinear", "bicubic", "lanczos", "nearest"] | None = None,
    channels: Literal["rgb", "gray", "all"] | None = None,
    dtype: Any = None,
    codec: Literal["raw", "zstd", "jpeg"] | None = None,
    quality: int | None = None,
    on_error: Literal["fail", "skip"] | None = None,
    jobs: int | None = None,
    prune: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """Runs `dlcache build` with these options, and returns what its `--json` prints.

    None leaves an option at the command's default. `size` is "WIDTHxHEIGHT", as there; a pair would
    be height and width to torch users, and width and height to OpenCV's.
    """
    if not isinstance(size, str | None):
        raise TypeError(f'size must be "WIDTHxHEIGHT", such as "640x480", not {size!r}')
    values = {
        "format": format,
        "images": None if images is None else _absolute(images),
        "mask-colors": None if mask_colors is None else _absolute(mask_colors),
        "class-order": class_order,
        "short-side": short_side,
        "long-side": long_side,
        "size": size,
        "interpolation": interpolation,
        "channels": channels,
        "dtype": None if dtype is None else _values.dtype_name(dtype),
        "codec": codec,
        "quality": quality,
        "on-error": on_error,
        "jobs": jobs,
    }
    flags = {"prune": prune, "dry-run": dry_run, "quiet": quiet, "json": True}
    command = [str(EXECUTABLE), "build"]
    for name, value in values.items():
        command += [] if value is None else [f"--{name}", str(value)]
    command += [f"--{name}" for name, given in flags.items() if given]
    command += [_absolute(source), _absolute(cache)]

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
            output = process.communicate()[0]
        except BaseException:
            process.send_signal(signal.SIGTERM)  # It removes what it has written.
            process.communicate()
            raise
    if not output:
        raise _core.Error(f"`dlcache build` ended with status {process.returncode} and no result")
    result: dict[str, Any] = json.loads(output)
    if process.returncode != 0:
        raise (ValueError if process.returncode == _WRONG_USAGE else _core.Error)(result["error"])
    return result
