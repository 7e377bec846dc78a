"""Batches in order, against those of the learner's own loader."""

import os
import pathlib
import tracemalloc

import albumentations as A
import numpy as np
import pytest
import torch
from landscapes import (
    AOI,
    STEP,
    Random,
    Sliding,
    assert_same_batches,
    classes,
    landscape,
    open_scene,
    ours,
    stock,
    write_raster,
    write_scene,
)
from rastervision.core import data as rv
from rastervision.core.box import Box
from torch.utils.data import ConcatDataset, Subset, TensorDataset


def stats(bands=3):
    return rv.StatsTransformer([9000] * bands, [3000] * bands)


@pytest.mark.parametrize(
    "windows",
    [
        {"size": 64, "stride": 64},
        {"size": (40, 72), "stride": (55, 90)},
        {"size": 64, "stride": 50, "padding": 30, "pad_direction": "both"},
        {"size": 64, "stride": 64, "pad_direction": "start"},
        {"size": 200, "stride": 200},
    ],
)
def test_sliding_windows_are_equal(tmp_path, notices, windows):
    scenes = [write_scene(tmp_path, 0), write_scene(tmp_path, 1, size=(131, 77))]
    assert_same_batches(tmp_path, ConcatDataset(Sliding(open_scene(s), **windows) for s in scenes))
    assert not notices()


@pytest.mark.parametrize("within", [True, False])
def test_an_aoi_keeps_the_same_windows(tmp_path, within):
    scene = open_scene(write_scene(tmp_path, aoi=AOI))
    assert_same_batches(tmp_path, Sliding(scene, 40, 30, within_aoi=within))


def test_past_a_bbox_pixels_are_blank_and_polygons_go_on(tmp_path):
    scene = open_scene(write_scene(tmp_path), bbox=Box(30, 40, 100, 130))
    dataset = Sliding(scene, 48, 48, padding=30, pad_direction="both")
    above = [dataset[index] for index in range(3)]
    assert not any(x[:, :30].any() for x, _ in above)
    assert any((y[:30] != 2).any() for _, y in above)
    assert_same_batches(tmp_path, dataset)


@pytest.mark.parametrize("coloured", [False, True])
def test_raster_labels_have_their_own_fill(tmp_path, coloured):
    pixels, labels, _ = landscape(0)
    palette = np.array([(255, 0, 0), (0, 0, 255), (0, 0, 0)], np.uint8)
    steps = [rv.RGBClassTransformer(classes())] if coloured else []
    files = {
        "image_uri": write_raster(tmp_path / "a.tif", pixels, nodata=30),
        "label_raster_uri": write_raster(
            tmp_path / "b.tif", palette[labels] if coloured else labels[..., None].astype("int32")
        ),
        "label_raster_source_kw": {"raster_transformers": steps},
    }
    dataset = Sliding(open_scene(files), 64, 64)
    assert dataset[len(dataset) - 1][1][-1, -1] == (2 if coloured else 0)
    assert_same_batches(tmp_path, dataset)


@pytest.mark.parametrize(
    ("dtype", "bands", "source"),
    [
        ("uint16", 5, {}),
        ("int16", 1, {}),
        ("float32", 2, {"raster_transformers": [rv.NanTransformer(3)]}),
        ("uint16", 5, {"channel_order": [4, 0, 2], "raster_transformers": [stats()]}),
        ("float64", 3, {"raster_transformers": [rv.CastTransformer("float32")]}),
    ],
)
def test_bands_dtypes_and_per_pixel_transformers_are_native(tmp_path, dtype, bands, source):
    scene = open_scene(write_scene(tmp_path, dtype=dtype, bands=bands), **source)
    assert_same_batches(tmp_path, Sliding(scene, 80, 80), bands=scene.raster_source.num_channels)


def test_unnormalised_pixels_stay_so(tmp_path):
    dataset = Sliding(open_scene(write_scene(tmp_path)), 80, 80, normalize=False)
    assert_same_batches(tmp_path, dataset)


@pytest.mark.parametrize(
    ("size", "resized", "out"), [(300, 256, None), (300, 256, 300), (64, 96, 32)]
)
def test_resized_labels_are_equal(tmp_path, size, resized, out):
    scene = open_scene(
        write_scene(tmp_path, size=(310, 330)) if size > 64 else write_scene(tmp_path)
    )
    dataset = Sliding(scene, size, size, out_size=out, transform=A.Resize(resized, resized))
    assert_same_batches(tmp_path, dataset, levels=2.01 if out else 1.01)


def test_a_subset_keeps_its_order(tmp_path):
    whole = ConcatDataset(Sliding(open_scene(write_scene(tmp_path, n)), 64, 64) for n in range(2))
    assert_same_batches(tmp_path, Subset(ConcatDataset([[], whole, whole]), [30, 2, -1, 11, 2]))


def test_an_epoch_of_many_runs_has_every_batch(tmp_path):
    dataset = Sliding(open_scene(write_scene(tmp_path)), 12, 12)
    assert len(dataset) > 32 * 5
    assert_same_batches(tmp_path, dataset, batch=1)


@pytest.mark.parametrize("coarse", [False, True])
def test_stacked_sources_are_cached_if_they_share_a_grid(tmp_path, notices, coarse):
    scene = open_scene(write_scene(tmp_path))
    extra = write_raster(tmp_path / "extra.tif", landscape(1, bands=1)[0], STEP * (1 + coarse))
    stack = rv.MultiRasterSource(
        [scene.raster_source, rv.RasterioSource(extra)], channel_order=[3, 0, 1]
    )
    dataset = Sliding(rv.Scene("stack", stack, scene.label_source), 80, 80)
    assert_same_batches(tmp_path, dataset, native=not coarse)
    assert ["MultiRasterSource" in text for text in notices()] == [True] * coarse


class Inverted(Sliding):
    def __getitem__(self, index):
        x, y = super().__getitem__(index)
        return 1 - x, y


@pytest.mark.parametrize(
    ("cause", "kind", "dtype", "steps", "transform"),
    [
        (
            "MinMax",
            Sliding,
            "uint16",
            [rv.ReclassTransformer({0: 7}), rv.MinMaxTransformer()],
            None,
        ),
        ("ToGray", Sliding, "uint8", [], A.ToGray(p=1)),
        ("Resize", Sliding, "uint8", [], A.Resize(50, 50, interpolation=2)),
        ("float64", Sliding, "float64", [], None),
        ("Inverted", Inverted, "uint8", [], None),
    ],
)
def test_what_is_not_native_runs_on_cached_pixels(
    tmp_path, notices, cause, kind, dtype, steps, transform
):
    scene = open_scene(write_scene(tmp_path, dtype=dtype), raster_transformers=steps)
    dataset = kind(scene, 80, 80, transform=transform)
    assert_same_batches(tmp_path, dataset, native=False)
    (notice,) = notices()
    assert cause in notice

    loader = ours(tmp_path, dataset, workers=1).valid_dl
    scene.raster_source.image_dataset.close()
    assert sum(len(x) for x, _ in loader) == len(dataset)


def test_other_data_is_read_as_before(tmp_path, notices):
    chips = TensorDataset(torch.rand(3, 3, 80, 80), torch.zeros(3, 80, 80, dtype=torch.int64))
    scenes = [write_scene(tmp_path, 0), write_scene(tmp_path, 1, dtype="uint16")]
    mixed = ConcatDataset([chips, *(Sliding(open_scene(s), 80, 80) for s in scenes)])
    assert_same_batches(tmp_path, mixed, native=False)
    assert "TensorDataset" in notices()[0]
    assert "differ in dtype" in notices()[1]


def test_a_large_scene_is_never_held_whole(tmp_path):
    files = write_scene(tmp_path)
    pixels = np.tile(landscape(0, "uint16")[0], (80, 8, 1))
    write_raster(files["image_uri"], pixels)
    dataset = Sliding(open_scene(files), 300, (2900, 1200))
    tracemalloc.start()
    ours(tmp_path, dataset)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 2
    assert_same_batches(tmp_path, dataset)


def assert_same_scores(folder, train, valid, bands):
    trained = ours(folder, train, valid, bands=bands, workers=2)
    trained.train(epochs=2)
    reloaded = stock(
        folder, train, valid, bands=bands, model_weights_path=trained.last_model_weights_path
    )
    given, wanted = (each.validate_epoch(each.valid_dl) for each in (trained, reloaded))
    del given["valid_time"], wanted["valid_time"]
    assert given == pytest.approx(wanted, rel=0.005)
    return given


def test_a_checkpoint_scores_the_same(tmp_path):
    resize = A.Resize(48, 48)
    train = Random(
        open_scene(write_scene(tmp_path, 0)), size_lims=(64, 65), out_size=48, max_windows=200
    )
    valid = Sliding(open_scene(write_scene(tmp_path, 1)), 64, 64, transform=resize)
    scores = assert_same_scores(tmp_path, train, valid, 3)
    assert min(scores["roof_f1"], scores["road_f1"]) > 0.7


@pytest.mark.skipif("DLCACHE_TEST_DATA" not in os.environ, reason="needs DLCACHE_TEST_DATA")
def test_a_real_scene_gives_the_same_batches_and_scores(tmp_path):
    folder = pathlib.Path(os.environ["DLCACHE_TEST_DATA"], "rasters", "solaris")
    files = {
        "image_uri": str(folder / "sample_geotiff.tif"),
        "label_vector_uri": str(folder / "geotiff_labels.geojson"),
        "label_vector_default_class_id": 0,
    }
    scaling = rv.StatsTransformer.from_raster_sources([open_scene(files).raster_source], None)
    scene = open_scene(files, raster_transformers=[scaling])
    valid = Sliding(scene, 300, 250, transform=A.Resize(256, 256))
    assert any((valid[index][1] == 0).any() for index in range(len(valid)))
    assert_same_batches(tmp_path, valid, levels=1.01, bands=1)
    assert_same_scores(tmp_path, valid, valid, 1)
