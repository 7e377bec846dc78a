"""Compiles PointOdyssey, with each frame stored once.

python examples/pips/compile_odyssey.py point_odyssey odyssey.dlcache --codec packed

The layout is SPLIT/SEQUENCE/ with rgbs/rgb_00000.jpg, masks/mask_00000.png and anno.npz.
"""

import argparse
import functools
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import dlcache
from dlcache import fields

SCHEMA = {
    "image": fields.Image(),
    "mask": fields.Mask(codec="zstd"),
    "video": fields.Array("int64", ()),
    # A sequence's first frame stores these two fields for the whole sequence.
    "tracks": fields.Keypoints((None, None), per_instance=False),
    "valid": fields.Array("bool", (None, None)),
}
FRAMES_AT_ONCE = 64


def read_tracks(file: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the tracks as frames x points x (x, y, visible), and whether each point is valid."""
    with np.load(file) as arrays:
        points = arrays["trajs_2d"]
        seen = arrays["visibs" if "visibs" in arrays else "visibilities"]
        valid = arrays["valids"] > 0 if "valids" in arrays else np.ones(seen.shape, bool)
    if points.shape != (*seen.shape, 2) or valid.shape != seen.shape or seen.ndim != 2:
        raise ValueError(
            f"its points, visibilities and valid flags have mismatched shapes: {points.shape}, "
            f"{seen.shape} and {valid.shape}"
        )
    known = np.isfinite(points).all(-1)
    tracks = np.zeros((*seen.shape, 3), np.float32)
    np.copyto(tracks[..., :2], points, where=known[..., None])
    tracks[..., :2] += 0.5  # PointOdyssey puts whole numbers at the centres of pixels.
    tracks[..., 2] = known & (seen == 1)
    return tracks, valid & known & (seen != 2)  # 2 marks a point without a depth.


def read_frame(sequence: Path, number: int) -> dict[str, NDArray[Any]]:
    with (
        Image.open(sequence / "rgbs" / f"rgb_{number:05}.jpg") as image,
        Image.open(sequence / "masks" / f"mask_{number:05}.png") as mask,
    ):
        if mask.size != image.size or len(mask.getbands()) != 1:
            raise ValueError(f"mask {number} must have one channel and the same size as its frame")
        return {"image": np.asarray(image.convert("RGB")), "mask": np.asarray(mask)}


def read_sequence(annotations: Path, pool: ThreadPoolExecutor) -> Iterator[dict[str, Any]]:
    tracks, valid = read_tracks(annotations)
    count = len(list(annotations.parent.glob("rgbs/rgb_*.jpg")))
    if len(tracks) != count:
        raise ValueError(f"it has tracks for {len(tracks)} frames, and there are {count}")
    read = functools.partial(read_frame, annotations.parent)
    for start in range(0, count, FRAMES_AT_ONCE):
        for frame in pool.map(read, range(count)[start : start + FRAMES_AT_ONCE]):
            yield {**frame, "tracks": tracks, "valid": valid}
            tracks, valid = tracks[:0], valid[:0]


def compile_odyssey(
    root: Path, cache: Path, codec: Literal["raw", "packed", "zstd", "jpeg"] = "raw"
) -> int:
    """Returns the number of sequences."""
    found = []
    for sequence in sorted(folder.parent for folder in root.glob("*/*/rgbs")):
        files = [sequence / name for name in ("anno.npz", "annotations.npz")]
        if file := next(filter(Path.exists, files), None):
            found.append(file)
        else:
            print(f"skipped {sequence}, which has no anno.npz", file=sys.stderr)
    if not found:
        raise ValueError(f"{root} has no SPLIT/SEQUENCE/ folder that contains rgbs/ and anno.npz")
    with ThreadPoolExecutor() as pool, dlcache.Writer(cache, SCHEMA, codec=codec) as out:
        for video, file in enumerate(found):
            split, name = file.parts[-3:-1]
            try:
                for number, frame in enumerate(read_sequence(file, pool)):
                    out.add(
                        {**frame, "video": video}, key=f"{split}/{name}/{number:05}", split=split
                    )
            except (KeyError, OSError, ValueError, zipfile.BadZipFile) as error:
                raise ValueError(f"{file.parent}: {error}") from None
    return len(found)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compiles PointOdyssey into a cache.")
    parser.add_argument("root", type=Path, help="the folder that contains the splits")
    parser.add_argument("cache", type=Path, help="the cache to write")
    parser.add_argument(
        "--codec",
        choices=["raw", "packed", "zstd", "jpeg"],
        default="raw",
        help="how to store the frames",
    )
    options = parser.parse_args()
    try:
        count = compile_odyssey(options.root, options.cache, options.codec)
    except (ValueError, dlcache.Error) as error:
        sys.exit(str(error))
    print(f"wrote {count} {'sequence' if count == 1 else 'sequences'} to {options.cache}")


if __name__ == "__main__":
    main()
