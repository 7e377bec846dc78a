"""TIFFs that are too large to hold."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile
from compiling import command, run, run_json, writable

import dlcache

HEIGHT, WIDTH = 9000, 2600
# A child's peak memory starts at its parent's, so a small process starts the build.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"
)
FAST = {"compression": "zlib", "compressionargs": {"level": 1}}


@pytest.fixture(scope="module")
def scene():
    """It compresses well, but no two rows or columns are alike."""
    pixels = np.empty((HEIGHT, WIDTH, 3), np.uint16)
    pixels[..., 0], pixels[..., 1], pixels[..., 2] = np.c_[:HEIGHT], np.arange(WIDTH), 7
    return pixels, (pixels[..., 0] // 1000).astype(np.uint8)


def write(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, pixels, **options)


@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (512, 512)},
        {"rowsperstrip": HEIGHT, "planarconfig": "separate", "byteorder": ">"},
        {"rowsperstrip": HEIGHT, "planarconfig": "separate", "predictor": 2, **FAST},
    ],
    ids=["tiles", "one strip", "one compressed strip"],
)
def test_a_scene_and_its_mask_are_never_held_whole(source, cache, scene, layout):
    pixels, mask = scene
    planar = "planarconfig" in layout
    stored = pixels.transpose(2, 0, 1) if planar else pixels
    write(source / "images/a.tif", stored, photometric="rgb", **layout)
    write(source / "masks/a.tif", mask, rowsperstrip=HEIGHT, **FAST)
    build = command("build", source, cache, "--codec", "zstd", "--jobs", "1")
    output = subprocess.check_output([sys.executable, "-c", MEASURE, *build], timeout=120)
    assert int(output.split()[-1]) < pixels.nbytes
    sample = dlcache.Dataset(cache)[0]
    assert np.array_equal(sample["image"], pixels)
    assert np.array_equal(sample["mask"], mask)
    assert sample["original_size"].tolist() == [HEIGHT, WIDTH]
    counts = run_json("info", cache)["build"]["counts"]
    assert counts["mask_values"] == [[value, 1] for value in range(9)]
    (source / "images/a.tif").unlink()


def test_a_scene_that_is_damaged_near_its_end_is_left_out_whole(source, cache, scene):
    pixels, mask = scene
    write(source / "images/a.tif", pixels)
    write(source / "masks/a.tif", mask[1:], **FAST)
    assert "it is 2600x8999, but its image is 2600x9000" in run("build", source, cache).stderr
    write(source / "masks/a.tif", mask, **FAST)
    estimate = run_json("build", source, cache, "--dry-run")["codecs"]["raw"]["bytes"]
    assert estimate == pytest.approx(pixels.nbytes + mask.nbytes, rel=0.01)
    with (source / "images/a.tif").open("r+b") as file:
        file.truncate(pixels.nbytes - 100_000)
    write(source / "images/b.tif", pixels[:5, :5])
    write(source / "masks/b.tif", mask[:5, :5])
    dlcache.build(source, cache, on_error="skip")
    assert [file["key"] for file in run_json("info", cache)["build"]["skipped"]] == ["images/a.tif"]
    np.testing.assert_array_equal([s["image"] for s in dlcache.Dataset(cache)], [pixels[:5, :5]])
    assert sum(path.stat().st_size for path in cache.glob("shards/*")) < 2000
    (source / "images/a.tif").unlink()


def test_a_large_tiff_and_its_mask_are_tiled_unasked(source, cache, scene):
    pixels, mask = (values[:1100, :1100] for values in scene)
    write(source / "images/a.tif", pixels)
    write(source / "masks/a.tif", mask)
    dlcache.build(source, cache)
    for shard in cache.glob("shards/*"):
        with writable(shard).open("r+b") as file:
            file.seek(100)
            file.write(b"damage")
    data = dlcache.Dataset(cache, verify=True, cache="disk")
    region = (slice(0, 256), slice(256, 512))
    for field, values in {"image": pixels, "mask": mask}.items():
        np.testing.assert_array_equal(data.read(0, field, region=region), values[region])
        with pytest.raises(dlcache.Error, match="checksum"):
            data.read(0, field)
