"""The packed codec, from the writer to the batches."""

import os
import pathlib

import numpy as np
import pytest
import reference_reader
from PIL import Image
from samples import contents, image_dataset, noise

import dlcache
from dlcache import fields, presets, views
from dlcache import transforms as T


def picture(rng, shape, dtype="uint8"):
    """Smooth on the left, rough in the middle, and flat on the right, so that it shrinks."""
    steps = rng.integers(-3, 4, shape) * rng.choice(
        [1, 1, 1, 20], (shape[0], *[1] * len(shape[1:]))
    )
    values = steps.cumsum(0).cumsum(1) // 8 + 100
    values[:, shape[1] * 3 // 4 :] = 17
    return values.astype(dtype)


def both(folder, schema, samples):
    for codec in ("raw", "packed"):
        with dlcache.Writer(folder / codec, schema, codec=codec) as out:
            for sample in samples:
                out.add(sample)
    return folder / "raw", folder / "packed"


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
def test_the_specification_and_the_library_read_what_was_written(tmp_path, dtype, channels):
    rng = np.random.default_rng(channels)
    images = [picture(rng, (*size, channels), dtype) for size in [(1, 1), (37, 70), (3, 530)]]
    data = image_dataset(tmp_path, images, "packed")
    assert data.fields["image"].codec == "packed"
    np.testing.assert_equal(
        [v["image"] for _, v in reference_reader.read_samples(tmp_path)], images
    )
    np.testing.assert_equal([sample["image"] for sample in data], images)
    part = (slice(5, 33), slice(31, 66), slice(channels // 2, channels))
    np.testing.assert_equal(data.read(1, "image", part), images[1][part])


def test_what_it_cannot_hold_takes_zstd_and_labels_stay_raw(tmp_path):
    schema = {
        "image": fields.Image(),
        "mask": fields.Mask("uint16"),
        "depth": fields.Image("float32", 1),
        "segments": fields.Mask("int32"),
        "row": fields.Array("uint8", (4, 4)),
        "label": fields.Label(),
    }
    with dlcache.Writer(tmp_path, schema, codec="packed") as out:
        out.add({name: np.ones([n or 4 for n in f.shape], f.dtype) for name, f in schema.items()})
    codecs = [field.codec for field in dlcache.Dataset(tmp_path).fields.values()]
    assert codecs == ["packed", "packed", "zstd", "zstd", "zstd", "raw"]
    with pytest.raises(
        ValueError, match="supports only images, masks and dense fields of 8 or 16 bits"
    ):
        fields.Image("float32", codec="packed")


def test_only_a_cache_that_uses_it_names_the_feature(tmp_path):
    for dtype, features in [("uint8", ["packed"]), ("float32", [])]:
        image_dataset(tmp_path / dtype, [np.zeros((2, 2, 3), dtype)], "packed")
        assert reference_reader.read_manifest(tmp_path / dtype)["features"] == features


def test_the_compiler_gives_float_images_zstd(tmp_path):
    (tmp_path / "source").mkdir()
    pixels = picture(np.random.default_rng(0), (20, 30, 3))
    Image.fromarray(pixels).save(tmp_path / "source/a.png")
    for dtype, codec in [("uint8", "packed"), ("float32", "zstd")]:
        dlcache.build(tmp_path / "source", tmp_path / dtype, codec="packed", dtype=dtype)
        data = dlcache.Dataset(tmp_path / dtype)
        assert data.fields["image"].codec == codec
        np.testing.assert_equal(data[0]["image"], pixels)


@pytest.mark.parametrize(
    "shape", [(8, 8, 3), (32, 32, 3), (256, 341, 3), (256, 513, 1), (1100, 1100, 1), (70, 90, 13)]
)
def test_noise_costs_at_most_one_percent_more_than_raw(tmp_path, shape):
    rng = np.random.default_rng(0)
    samples = [{"image": noise(rng, shape)} for _ in range(3)]
    caches = both(tmp_path, {"image": fields.Image(channels=shape[2])}, samples)
    raw, packed = (sum(f.stat().st_size for f in cache.glob("shards/*")) for cache in caches)
    assert packed <= 1.01 * raw


RECIPES = {
    "crop": [T.RandomCrop(40)],
    "resized crop": [T.RandomResizedCrop(96), T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
    "plain resize": [T.RandomResizedCrop(224, antialias=False), T.ToDtype("float32", scale=True)],
    "thumbnail": [T.Resize((7, 9), "bicubic")],
    "nearest": [T.Resize((50, 300), "nearest")],
    "turned": [T.RandomResizedCrop(64), T.RandomRotate90()],
    "reflected": [T.Pad(30, padding_mode="reflect"), T.RandomCrop(90)],
    "letterbox": [T.LetterBox(128)],
    "warp": [T.RandomAffine(30, scale=(0.7, 1.3)), T.CenterCrop(40)],
    "mosaic": [T.Mosaic(128), T.RandomAffine(0, scale=(0.5, 1.5)), T.CenterCrop(128)],
}
FORMS = [("uint8", 3, None), ("uint8", 1, 50), ("uint16", 3, None), ("int16", 5, 16)]


@pytest.fixture(scope="module", params=FORMS, ids=str)
def caches(request, tmp_path_factory):
    dtype, channels, tile = request.param
    rng = np.random.default_rng(0)
    sizes = [(41, 45), (64, 96), (333, 250), (90, 1100), (700, 60), (130, 513)]
    samples = [
        {"image": picture(rng, (*size, channels), dtype), "mask": picture(rng, size) // 64}
        for size in sizes
    ]
    schema = {"image": fields.Image(dtype, channels, tile=tile), "mask": fields.Mask(tile=tile)}
    return both(tmp_path_factory.mktemp("packed"), schema, samples)


def epochs(data, steps, batch_size=3):
    loader = dlcache.Loader(data, batch_size, shuffle=True, seed=1, transforms=steps)
    return [contents(loader) for _ in range(4)]


@pytest.mark.parametrize("recipe", RECIPES)
def test_batches_are_those_of_a_raw_cache(caches, recipe):
    raw, packed = caches
    expected = epochs(dlcache.Dataset(raw), RECIPES[recipe])
    for mode in ("ram", "disk"):
        assert epochs(dlcache.Dataset(packed, cache=mode), RECIPES[recipe]) == expected


def test_a_window_of_a_scene_reads_little_more_than_its_own_bytes(tmp_path):
    scene = picture(np.random.default_rng(0), (2048, 2048, 3), "uint16")
    raw, packed = both(tmp_path, {"image": fields.Image("uint16")}, [{"image": scene}])
    windows = [
        views.RandomWindows(dlcache.Dataset(cache, cache="disk"), 256, count=8)
        for cache in (raw, packed)
    ]
    assert epochs(windows[1], [], 1) == epochs(windows[0], [], 1)
    loader = dlcache.Loader(windows[1], 1, num_workers=0)
    assert len(list(loader)) == 8
    own_share = sum(f.stat().st_size for f in packed.glob("shards/*")) / 64
    assert 0 < loader.stats()["bytes_read"] < 8 * 3 * own_share


@pytest.mark.skipif("DLCACHE_TEST_DATA" not in os.environ, reason="needs the real files")
def test_real_photos_shrink_and_give_the_same_mosaics(tmp_path):
    source = pathlib.Path(os.environ["DLCACHE_TEST_DATA"]) / "coco/data.yaml"
    sizes = {
        codec: dlcache.build(source, tmp_path / codec, short_side=256, codec=codec)["bytes"]
        for codec in ("raw", "packed")
    }
    assert sizes["raw"] / sizes["packed"] > 1.75
    raw, packed = (dlcache.Dataset(tmp_path / codec, split="val") for codec in sizes)
    assert epochs(packed, presets.yolo(320), 16) == epochs(raw, presets.yolo(320), 16)
