"""`info --stats`, against NumPy in float64."""

import re

import numpy as np
import pytest
from compiling import run, run_json

import dlcache
from dlcache import transforms as T


def pixels(dtype, *shape, seed=0):
    generator = np.random.default_rng([seed, *shape])
    if dtype == "float32":
        return generator.normal(3, 20, shape).astype(dtype)
    return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)


def write(cache, images, **options):
    field = dlcache.fields.Image(images[0].dtype.name, images[0].shape[2])
    with dlcache.Writer(cache, {"image": field}, **options) as out:
        for image in images:
            out.add({"image": image})
    return cache


def measured(cache, *options):
    return run_json("info", cache, "--stats", *options)["stats"]["fields"]


def assert_like_numpy(found, images, nodata=np.nan):
    bands = np.concatenate([image.reshape(-1, image.shape[2]) for image in images]).T
    bands = [band[(band != nodata) & ~np.isnan(band)].astype(np.float64) for band in bands]
    for name, measure in {"count": len, "min": np.min, "max": np.max}.items():
        assert found[name] == [measure(band) for band in bands]
    np.testing.assert_allclose(found["mean"], [band.mean() for band in bands], 1e-12, 1e-11)
    np.testing.assert_allclose(found["std"], [band.std() for band in bands], 1e-9)


@pytest.mark.parametrize("codec", ["raw", "zstd"])
@pytest.mark.parametrize(
    ("dtype", "bands"), [("uint8", 3), ("uint16", 1), ("int16", 5), ("float32", 200)]
)
def test_every_pixel_counts_alike_whatever_its_images_size(cache, codec, dtype, bands):
    images = [pixels(dtype, *size, bands) for size in [(1, 1), (150, 37), (3, 300)]]
    assert_like_numpy(measured(write(cache, images, codec=codec))["image"], images)


def test_a_scene_of_several_regions_gives_one_result_for_any_number_of_jobs(cache):
    scene = pixels("float32", 520, 530, 16) + np.arange(530, dtype=np.float32)[:, None]
    found = measured(write(cache, [scene]), "--jobs=1")
    assert_like_numpy(found["image"], [scene])
    assert measured(cache, "--jobs=3") == found


def test_more_images_than_are_measured_at_once(cache):
    images = [pixels("uint8", 2, 2, 1000, seed=seed) for seed in range(40)]
    assert_like_numpy(measured(write(cache, images))["image"], images)


def test_a_large_mean_does_not_drown_a_small_spread(cache):
    images = [(pixels("uint8", 99, 99, 2, seed=n) % 2).astype("float32") + 16e6 for n in range(3)]
    assert_like_numpy(measured(write(cache, images))["image"], images)


@pytest.mark.parametrize(
    ("dtype", "nodata", "hole"),
    [
        ("uint8", 0, 0),
        ("int16", -9999.0, -9999),
        ("float32", -3.4e38, -3.4e38),
        ("float32", "nan", np.nan),
        ("float32", "-inf", -np.inf),
        ("float32", None, np.nan),
    ],
)
def test_nodata_and_nan_are_left_out_band_by_band(cache, dtype, nodata, hole):
    images = [pixels(dtype, 40, 50, 3), np.full((5, 5, 3), hole, dtype)]
    images[0][:20, :, 1] = hole
    found = measured(write(cache, images, metadata={"nodata": nodata}))["image"]
    assert_like_numpy(found, images, images[1][0, 0, 0])


def test_a_nodata_that_no_pixel_can_have_leaves_nothing_out(cache):
    images = [pixels("uint8", 40, 50, 1)]
    assert_like_numpy(measured(write(cache, images, metadata={"nodata": -1}))["image"], images)


@pytest.mark.parametrize(("value", "mean"), [(np.nan, None), (np.inf, None), (7, 7)])
def test_a_band_that_cannot_be_normalised_is_named(cache, value, mean):
    image = pixels("float32", 9, 9, 2)
    image[..., 1] = value
    found = measured(write(cache, [image]))["image"]
    assert (found["mean"][1], found["normalize"]) == (mean, None)
    assert (
        "T.Normalize cannot use these statistics, because band 2"
        in run("info", cache, "--stats").stdout
    )


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_the_printed_transform_standardises_the_images(cache, dtype):
    write(cache, [pixels(dtype, 30, 30, 3, seed=seed) // 3 for seed in range(4)])
    (line,) = re.findall(r"T\.Normalize\(.*", run("info", cache, "--stats").stdout)
    steps = [T.ToDtype("float32", scale=True), eval(line)]
    (batch,) = dlcache.Loader(dlcache.Dataset(cache), 4, transforms=steps)
    np.testing.assert_allclose(batch["image"].mean((0, 2, 3), np.float64), 0, atol=1e-5)
    np.testing.assert_allclose(batch["image"].std((0, 2, 3), np.float64), 1, atol=1e-5)


def test_each_image_field_of_one_split_is_measured(cache):
    fields = dlcache.fields
    schema = {"a": fields.Image("uint8", 3), "mask": fields.Mask(), "b": fields.Image("int16", 2)}
    splits = {
        split: {"a": pixels("uint8", size, 4, 3), "b": pixels("int16", size, 4, 2)}
        for split, size in {"val": 5, "train": 6}.items()
    }
    with dlcache.Writer(cache, schema) as out:
        for split, sample in splits.items():
            out.add({**sample, "mask": sample["a"][..., 0]}, split=split)
    for split, found in {"train": measured(cache), "val": measured(cache, "--split=val")}.items():
        assert set(found) == {"a", "b"}
        for name in found:
            assert_like_numpy(found[name], [splits[split][name]])
    assert "stats" not in run_json("info", cache)
    error = run_json("info", cache, "--stats", "--split=test", status=2)["error"]
    assert 'splits to --split: "train", "val"' in error
    assert "--stats" in run_json("info", cache, "--split=val", status=2)["error"]


def test_what_cannot_be_measured_is_refused(cache):
    write(cache, [pixels("uint8", 2, 2, 3)], metadata={"nodata": [0, 0, 0]})
    assert "nodata value [0,0,0]" in run_json("info", cache, "--stats", status=1)["error"]
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}) as out:
        out.add({"label": 1})
    assert "no image field" in run_json("info", cache, "--stats", status=2)["error"]
