"""Windows against NumPy's own padding and slicing."""

import json
import pickle

import numpy as np
import pytest
import torch
from programs import run
from samples import contents, image_dataset, noise

import dlcache
from dlcache import fields, samplers, views
from dlcache import transforms as T

SIDES = [(70, 100), (20, 33), (64, 32)]
MARGIN = 64
FILL = {"image": [1, 2, 3, 4, 500], "mask": -7}


def scene(i):
    rng = np.random.default_rng(i)
    return {
        "image": noise(rng, (*SIDES[i], 5), "uint16"),
        "mask": noise(rng, SIDES[i], "int16"),
        "boxes": np.float32([[2, 3, 10, 12], [25, 5, 32, 19]]),
        "categories": [4, 5],
        "label": i,
    }


@pytest.fixture(scope="module", params=["raw", "zstd"])
def scenes(request, tmp_path_factory):
    schema = {
        "image": fields.Image("uint16", 5, tile=16),
        "mask": fields.Mask("int16", tile=16),
        "boxes": fields.Boxes(),
        "categories": fields.Label(per_instance=True),
        "label": fields.Label(),
    }
    path = tmp_path_factory.mktemp("scenes")
    with dlcache.Writer(path, schema, codec=request.param) as out:
        for i in range(len(SIDES)):
            out.add(scene(i), key=f"{i}.tif")
    return dlcache.Dataset(path, cache="disk" if request.param == "raw" else "ram")


def cut(number, origin, size, name, fill=FILL):
    values = scene(number)[name]
    canvas = np.empty((200 + MARGIN, 200 + MARGIN, *values.shape[2:]), values.dtype)
    canvas[:] = fill.get(name, 0)
    canvas[MARGIN:, MARGIN:][: len(values), : values.shape[1]] = values
    return canvas[MARGIN + origin[0] :, MARGIN + origin[1] :][: size[0], : size[1]]


@pytest.mark.parametrize(
    "make",
    [
        lambda data: views.Windows(data, (32, 24), stride=(20, 24), fill=FILL),
        lambda data: views.RandomWindows(data, (32, 24), count=40, overhang=23, fill=FILL),
    ],
)
def test_each_window_is_its_part_of_the_scene_with_the_overhang_filled_by_field(scenes, make):
    view = make(scenes)
    loaded = [
        {name: batch[name][i] for name in ("scene", "origin", "mask", "label")}
        | {"image": batch["image"][i].transpose(1, 2, 0)}
        for batch in dlcache.Loader(view, 7, shuffle=True)
        for i in range(len(batch["index"]))
    ]
    assert len(loaded) == len(view)
    for sample in [*loaded, *(view[i] for i in range(len(view)))]:
        assert sample["label"] == sample["scene"]
        for name in ("image", "mask"):
            assert np.array_equal(
                sample[name], cut(sample["scene"], sample["origin"], (32, 24), name)
            )
    assert [view.key(i) for i in range(len(view))] == [f"{n}.tif" for n in view.column("scene")]


@pytest.mark.parametrize(("size", "stride", "count"), [(32, None, 16), (32, 16, 29), (8, 50, 7)])
def test_a_grid_covers_each_scene_so_that_predictions_can_be_stitched(scenes, size, stride, count):
    view = views.Windows(scenes, size, stride)
    stitched = [np.zeros((150, 150), np.int16) for _ in SIDES]
    for batch in dlcache.Loader(view, 5, fields=["mask", "scene", "origin"]):
        for mask, number, (y, x) in zip(
            batch["mask"], batch["scene"], batch["origin"], strict=True
        ):
            assert y < SIDES[number][0]
            assert x < SIDES[number][1]
            stitched[number][y : y + size, x : x + size] = mask
    assert len(view) == count
    for number, (height, width) in enumerate(SIDES if size > 8 else []):
        assert np.array_equal(stitched[number][:height, :width], scene(number)["mask"])


def test_random_windows_are_new_in_each_epoch_and_even_over_all_places(scenes):
    view = views.RandomWindows(scenes, 30, count=20_000)
    loader = dlcache.Loader(view, len(view), fields=["scene", "origin"], seed=0)
    [first], [second] = loader, loader
    assert not np.array_equal(first["origin"], second["origin"])
    places = np.array([41 * 71, 11 * 4, 35 * 3])  # The second is overhung, being too low.
    assert np.allclose(np.bincount(first["scene"]), len(view) * places / places.sum(), atol=2)
    assert set(first["scene"][:400]) == {0, 1, 2}
    for number, ranges in enumerate([[(0, 40), (0, 70)], [(-10, 0), (0, 3)]]):
        origins = first["origin"][first["scene"] == number]
        assert [(along.min(), along.max()) for along in origins.T] == ranges


def test_boxes_move_into_the_window_and_leave_with_their_labels(scenes):
    view = views.Windows(scenes.subset([0]), 16, 8)
    batch = dlcache.Loader(view, 4, matrix=True).peek()
    expected = [[2, 3, 10, 12], [0, 3, 2, 12], [9, 5, 16, 16], [1, 5, 8, 16]]
    assert batch["boxes"].tolist() == expected
    assert batch["categories"].tolist() == [4, 4, 5, 5]
    assert batch["matrix"][3].tolist() == [[1, 0, -24], [0, 1, 0], [0, 0, 1]]
    assert [view[i]["boxes"].tolist() for i in range(4)] == [[box] for box in expected]
    assert [view.read(i, "categories").tolist() for i in range(4)] == [[4], [4], [5], [5]]


def test_transforms_see_the_window_as_they_would_a_stored_image(scenes, tmp_path):
    view = views.Windows(scenes, 32, fill=9)
    stored = image_dataset(tmp_path, [view.read(i, "image") for i in range(len(view))])
    steps = [T.RandomRotate90(), T.RandomResizedCrop(20), T.ToDtype("float32", scale=True)]
    batches = [dlcache.Loader(d, 16, transforms=steps, seed=0).peek() for d in (view, stored)]
    assert np.allclose(batches[0]["image"], batches[1]["image"], atol=2 / 65535)


def test_a_view_stands_wherever_a_dataset_does(scenes):
    view = views.RandomWindows(scenes.subset([2, 0]), 16, count=12).subset(range(11, 2, -1))
    expected = contents(dlcache.Loader(view, 4, sampler=samplers.BlockShuffle(2, 2), seed=0))
    copy = pickle.loads(pickle.dumps(view))
    assert (
        contents(dlcache.Loader(copy, 4, sampler=samplers.BlockShuffle(2, 2), seed=0)) == expected
    )
    mapped = dlcache.Loader(
        view, 4, sampler=samplers.BlockShuffle(2, 2), seed=0, map=lambda s, _: s
    )
    assert contents(mapped) == expected
    assert next(iter(torch.utils.data.DataLoader(view)))["mask"].shape == (1, 16, 16)

    loader = dlcache.Loader(views.Windows(scenes, 24, fill=FILL), 4, shuffle=True)
    rebuilt = dlcache.Loader.from_config(json.loads(json.dumps(loader.config())))
    assert contents(rebuilt) == contents(loader)
    with pytest.raises(ValueError, match="the dataset was"):
        dlcache.Loader(views.Windows(scenes, 25), 4, True).load_state_dict(loader.state_dict())


def test_a_window_reads_only_the_tiles_that_it_touches(tmp_path):
    with dlcache.Writer(tmp_path, {"image": fields.Image("uint16", tile=64)}) as out:
        out.add({"image": np.zeros((1024, 1024, 3), np.uint16)})
    program = """
        view = dlcache.views.RandomWindows(dlcache.Dataset(path, cache="disk"), 64, count=50)
        list(loader := dlcache.Loader(view))
        result = loader.stats()["bytes_read"] / 50
    """
    assert 1 < run(program, tmp_path) / (64 * 64 * 6) < 4


def test_a_field_of_the_datasets_own_keeps_its_name(tmp_path):
    with dlcache.Writer(tmp_path, {"image": fields.Image(), "scene": fields.Text()}) as out:
        out.add({"image": np.zeros((4, 4, 3), np.uint8), "scene": "Paris"})
    sample = views.Windows(dlcache.Dataset(tmp_path), 4)[0]
    assert (sample["scene"], sample["view_scene"]) == ("Paris", 0)


@pytest.mark.parametrize("nodata", [np.nan, -3.4028235e38])
def test_a_float_scenes_overhang_can_be_its_nodata(tmp_path, nodata):
    data = image_dataset(tmp_path, [np.ones((3, 3, 1), np.float32)])
    loader = dlcache.Loader(
        views.Windows(data, 4, fill=nodata), transforms=[T.RandomHorizontalFlip(1)]
    )
    expected = np.pad(np.ones((3, 3), np.float32), [(0, 1), (1, 0)], constant_values=nodata)
    for each in (
        loader,
        dlcache.Loader.from_config(json.loads(json.dumps(loader.config(), allow_nan=False))),
    ):
        assert np.array_equal(each.peek()["image"][0, 0], expected, equal_nan=True)


def test_a_mask_of_another_size_is_named(tmp_path):
    with dlcache.Writer(tmp_path, {"image": fields.Image(), "mask": fields.Mask()}) as out:
        out.add(
            {"image": np.zeros((4, 4, 3), np.uint8), "mask": np.zeros((4, 5), np.uint8)}, key="a"
        )
    with pytest.raises(dlcache.Error, match=r'"a".*field "mask" has the height and width \(4, 5\)'):
        views.Windows(dlcache.Dataset(tmp_path), 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda data: views.Windows(data, 0), "size"),
        (lambda data: views.Windows(data, 8, 0), "stride must be from 1"),
        (lambda data: views.Windows(data, 8, fill=-1), "fill is .* outside the range"),
        (lambda data: views.Windows(data, 8, fill=np.nan), "fill is .* outside the range"),
        (lambda data: dlcache.Loader(views.Windows(data, 8), fields=["categories"]), 'add "boxes"'),
        (lambda data: views.Windows(data, 8, fill=[1, 2]), "2 values, but the images have 5"),
        (lambda data: views.Windows(data, 8, fill={"mask": 0.5}), "one integer for a mask"),
        (lambda data: views.Windows(data, 8, fill={"maks": 1}), '"maks"'),
        (lambda data: views.RandomWindows(data, 8, 0), "count must be from 1"),
        (lambda data: views.RandomWindows(data, 8, 1, overhang=8), "overhang must be from 0 to 7"),
        (lambda data: views.RandomWindows(data.subset([]), 8, 1), "empty dataset"),
        (lambda data: views.Windows(views.Windows(data, 8), 4), "already a view"),
    ],
)
def test_wrong_options_are_refused_by_name(scenes, make, message):
    with pytest.raises(ValueError, match=message):
        make(scenes)


def test_random_windows_keep_their_pinned_draws(scenes):
    batch = dlcache.Loader(views.RandomWindows(scenes, 8, count=1000), 4, seed=42).peek()
    assert np.c_[batch["scene"], batch["origin"]].tolist() == [
        [0, 62, 42],
        [0, 9, 9],
        [2, 19, 0],
        [0, 33, 73],
    ]
