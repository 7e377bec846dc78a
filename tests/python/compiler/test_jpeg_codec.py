"""--codec jpeg and --quality."""

import numpy as np
import pytest
from compiling import encode, noise, pillow_pixels, png16, run, run_json, waves, write_files

import dlcache


@pytest.mark.parametrize(("quality", "effective"), [(None, 90), (40, 40)])
def test_images_are_lossy_at_the_recorded_quality_and_masks_exact(
    source, cache, quality, effective
):
    image, mask = waves(90, 70), noise(90, 70, "L")
    write_files(source, {"images/a.png": encode(image), "masks/a.png": encode(mask)})
    dlcache.build(source, cache, codec="jpeg", quality=quality)
    sample = dlcache.Dataset(cache)[0]
    assert np.array_equal(sample["image"], pillow_pixels(encode(image, "JPEG", quality=effective)))
    assert np.array_equal(sample["mask"], mask)
    info = run_json("info", cache)
    assert {f["name"]: (f["codec"], f.get("quality")) for f in info["fields"]} == {
        "image": ("jpeg", effective),
        "mask": ("zstd", None),
        "original_size": ("raw", None),
    }
    assert info["build"]["options"]["quality"] == effective
    assert f"jpeg at quality {effective}" in run("info", cache).stdout
    assert run("verify", cache).returncode == 0


@pytest.mark.parametrize(
    "options",
    [
        "--quality 90",
        "--codec zstd --quality 90",
        "--codec jpeg --quality 0",
        "--codec jpeg --quality 101",
        "--codec jpeg --dtype uint16",
    ],
)
def test_wrong_usage_names_the_option(source, cache, options):
    result = run("build", write_files(source, ["a.png"]), cache, *options.split())
    assert result.returncode == 2
    assert options.split()[-2] in result.stderr


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (png16(np.zeros((4, 4, 3), np.uint16)), "--dtype uint8"),
        (encode(noise(mode="RGBA")), "--channels rgb"),
    ],
    ids=["16 bits", "alpha"],
)
def test_images_that_jpeg_cannot_hold_are_refused_and_not_estimated(source, cache, content, remedy):
    write_files(source, {"a.png": content})
    for dry_run in (False, True):
        with pytest.raises(dlcache.Error, match=rf'(?s)a\.png" is .* {remedy}'):
            dlcache.build(
                source, cache, codec="jpeg", channels="all", on_error="skip", dry_run=dry_run
            )
    assert not cache.exists()
    report = dlcache.build(source, cache, channels="all", dry_run=True)
    assert set(report["codecs"]) == {"raw", "packed", "zstd"}


def test_a_dry_run_estimates_the_quality_asked_for(source, cache):
    write_files(source, {f"{n}.png": encode(noise(200, 150, seed=n)) for n in range(4)})
    usual = dlcache.build(source, cache, dry_run=True)["codecs"]["jpeg"]
    low = dlcache.build(source, cache, codec="jpeg", quality=30, dry_run=True)["codecs"]["jpeg"]
    assert (usual["quality"], low["quality"]) == (90, 30)
    real = dlcache.build(source, cache, codec="jpeg", quality=30)["bytes"]
    assert low["bytes"] == pytest.approx(real, rel=0.1)
    assert usual["bytes"] > 2 * real
