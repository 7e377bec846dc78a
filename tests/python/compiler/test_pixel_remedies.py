"""The commands that end a refusal of mixed images or of a full disk, and the notice of growth."""

import re
import shlex

import numpy as np
import pytest
from compiling import column, encode, noise, pillow_pixels, png16, run, waves, write_files
from image_files import drawing, geotiff, over, raster
from labelling import commands, follow
from rebuilding import shimmed

import dlcache

FLAT = {"format": "images"}
DEEP = raster(4)
PHOTO = encode(noise())


def images_after(source, cache, files, **options):
    """For each printed command, the stored images in the order of their names."""
    results = follow(write_files(source, files), cache, **FLAT, **options)
    return [[sample["image"] for sample in result.values()] for result in results]


def test_either_depth_settles_a_mix_and_the_same_command_settles_the_channels(source, cache):
    plain, deep = images_after(
        source, cache, {"a.png": PHOTO, "b.png": png16(DEEP)}, channels="all"
    )
    np.testing.assert_equal(deep, [pillow_pixels(PHOTO).astype(int) * 257, DEEP[..., :3]])
    np.testing.assert_equal(plain, [pillow_pixels(PHOTO), DEEP[..., :3] >> 8])


def test_a_drawing_in_a_mix_of_channels_gets_its_background(source, cache):
    files = {"a.png": PHOTO, "b.png": encode(drawing("black"))}
    (stored,) = images_after(source, cache, files, channels="all")
    np.testing.assert_equal(stored, [pillow_pixels(PHOTO), over(files["b.png"], "white")])


def test_rasters_that_differ_in_everything_are_settled_by_one_command(source, cache):
    one, two = raster(5, "int16"), raster(4, "float32")
    files = {"a.tif": geotiff(one, nodata=int(one[0, 0, 0])), "b.tif": geotiff(two)}
    (stored,) = images_after(source, cache, files)
    np.testing.assert_equal(stored, [np.where(one == one[0, 0, 0], np.nan, one)[..., :4], two])


@pytest.mark.parametrize(("dtype", "options"), [("float64", {}), ("int16", {"dtype": "uint8"})])
def test_samples_that_cannot_be_scaled_become_floats(source, cache, dtype, options):
    ((stored,),) = images_after(source, cache, {"a.tif": geotiff(raster(2, dtype))}, **options)
    np.testing.assert_array_equal(stored, raster(2, dtype).astype("float32"), strict=True)


@pytest.mark.parametrize("other", [0, None])
def test_the_common_nodata_is_the_least_likely_to_be_data(source, cache, other):
    pixels = np.array([[0, 5, 7]], "int16")
    files = {"a.tif": geotiff(pixels, nodata=other), "b.tif": geotiff(pixels, nodata=-9999)}
    ((first, second),) = images_after(source, cache, files)
    assert first.ravel().tolist() == [0 if other is None else -9999, 5, 7]
    assert second.ravel().tolist() == [0, 5, 7]
    assert dlcache.Dataset(cache).metadata["nodata"] == -9999


@pytest.mark.parametrize("make_file", [png16, geotiff])
def test_what_jpeg_cannot_hold_is_converted_or_kept_whole(source, cache, make_file):
    pixels = np.dstack([np.asarray(waves(45, 37, 1), "u2") * 256, DEEP[..., 3]])
    options = {"codec": "jpeg", "quality": 100, "channels": "all"}
    (converted,), (whole,) = images_after(source, cache, {"a.png": make_file(pixels)}, **options)
    np.testing.assert_allclose(converted, pixels[..., :3] >> 8, atol=12)
    np.testing.assert_array_equal(whole, pixels)


@pytest.mark.parametrize("odd", [0, 1])
def test_a_deep_image_among_photos_is_settled_for_jpeg_too(source, cache, odd):
    files = {f"{1 - odd}.png": PHOTO, f"{odd}.png": png16(DEEP)}
    deep, plain = images_after(source, cache, files, codec="jpeg")
    np.testing.assert_array_equal(deep[odd], DEEP[..., :3])
    assert [image.dtype for image in plain] == ["uint8", "uint8"]


@pytest.mark.parametrize("size", [[], ["--size=640x400"], ["--long-side=600"]])
def test_every_command_for_a_small_disk_gives_a_cache_that_fits(source, tmp_path, size):
    write_files(source, {f"{n}.jpg": encode(waves(600, 400, n + 1), "JPEG") for n in range(3)})
    free, cache = 1_000_000, tmp_path / "cache"
    refused = run("build", source, cache, *size, env=shimmed(free_bytes=free))
    offered = commands(refused.stderr)
    codecs = [command.partition("--codec ")[2].partition(" ")[0] for command in offered]
    assert codecs == ["jpeg", "zstd", "packed", ""]
    for command in offered:
        result = run(*shlex.split(command)[1:], "--prune", env=shimmed(free_bytes=free))
        assert result.returncode == 0, result.stderr
        assert len(column(cache)) == 3
        assert sum(file.stat().st_size for file in (cache / "shards").iterdir()) < free


def test_a_disk_that_nothing_fits_gets_no_command(source, cache):
    refused = run("build", write_files(source, ["a.png"]), cache, env=shimmed(free_bytes=10))
    assert refused.returncode == 1
    assert refused.stderr.rstrip().endswith("put the cache on another disk.")


def test_a_cache_of_over_ten_times_its_source_is_announced_once(source, tmp_path):
    write_files(source, {f"{n}.jpg": encode(waves(1024, 512, n + 1), "JPEG") for n in range(2)})
    first = run("build", source, tmp_path / "large").stderr
    notice = re.search(
        r"take about 3\.1 MB, which is (\d+) times .* --short-side 256 .* about 78\d", first
    )
    assert notice.start() < first.index("compiling")
    source_bytes = sum(file.stat().st_size for file in source.iterdir())
    assert int(notice[1]) == pytest.approx(2 * 1024 * 512 * 3 / source_bytes, abs=1)
    assert "will take" not in run("build", source, tmp_path / "large").stderr
    sized = run("build", source, tmp_path / "sized", "--short-side=256")
    assert re.search(r"2 samples, 78\d", sized.stdout)
    assert "will take" not in sized.stderr


def test_a_cache_near_the_size_of_its_source_is_not_announced(source, cache):
    write_files(source, {"a.png": encode(noise(300, 300))})
    assert "will take" not in run("build", source, cache).stderr
