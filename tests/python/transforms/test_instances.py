"""The transforms that go by instances, and RandomAffine's perspective and sizes."""

import cv2
import numpy as np
import pytest
from scenes import LABELLED, labelled_sample, moved, one, transformed, write
from scipy import stats

import dlcache
from dlcache import fields
from dlcache import transforms as T

HEIGHT, WIDTH = 96, 128
SCHEMA = LABELLED | {"place": fields.Target((4,)), "size": fields.Target((2,))}
PAINTED = ["image", "mask", "boxes", "categories", "keypoints", "polygons"]


def painted_sample(number):
    """Two rectangles on black. Each has its category as its level, and a point at its centre."""
    boxes = np.array([[8, 10, 30, 34], [36, 56, 58, 80]]) + number
    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    categories = 100 + 20 * number + np.array([0, 10])
    for (left, top, right, bottom), level in zip(boxes, categories, strict=True):
        image[top:bottom, left:right] = level
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]].reshape(-1, 2)
    centres = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2 + 0.5, [2, 2]]
    return {
        "image": image,
        "mask": image[..., 0],
        "boxes": boxes,
        "categories": categories,
        "keypoints": centres[:, None] + [[-3, 0, 0], [0, 0, 0], [3, 0, 0]],
        "polygons": np.c_[corners, np.arange(8) // 4, np.zeros(8)],
        "place": np.zeros(4),
        "size": [40 + number, 70],
    }


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    samples = [painted_sample(number) for number in range(6)]
    return write(tmp_path_factory.mktemp("painted"), samples, SCHEMA)


def draws(data, steps, seeds=10, **options):
    options.setdefault("fields", PAINTED)
    return [sample for seed in range(seeds) for sample in transformed(data, steps, seed, **options)]


def assert_labels_are_on_their_paint(sample, tolerance=0.0):
    """The mask's extent of each category is that of its boxes, and visible points lie on it."""
    for level in np.unique(sample["categories"]):
        own = sample["categories"] == level
        rows, columns = np.nonzero(sample["mask"] == level)
        boxes = sample["boxes"][own]
        extent = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        expected = *boxes[:, :2].min(0), *boxes[:, 2:].max(0)
        np.testing.assert_allclose(extent, expected, atol=tolerance + 1e-3)
        points = sample["keypoints"][own].reshape(-1, 3)
        x, y = points[points[:, 2] > 0, :2].astype(int).T
        assert tolerance or (sample["image"][y, x] == level).all()


def test_labels_and_pixels_follow_a_perspective(data):
    warp = T.RandomAffine(10, scale=(0.7, 0.9), perspective=0.003, size=200)
    tilts = []
    for sample in draws(data, [warp], 40):
        assert_labels_are_on_their_paint(sample, 1.5)
        stored, matrix = painted_sample(sample["index"]), sample["matrix"].astype(float)
        points = moved(stored["keypoints"][..., :2], matrix)
        np.testing.assert_allclose(sample["keypoints"][..., :2], points, atol=0.01)
        half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        shifted = np.linalg.inv(half) @ matrix @ half
        expected = cv2.warpPerspective(
            stored["image"], shifted, (200, 200), flags=cv2.INTER_NEAREST
        )
        assert (sample["image"] != expected).mean() < 1e-3
        tilts += [*matrix[2, :2]]
    assert stats.kstest(tilts, stats.uniform(-0.003, 0.006).cdf).pvalue > 1e-3


def test_what_lies_beyond_the_horizon_has_no_pixels_and_no_labels(data):
    samples = draws(data, [T.RandomAffine(0, perspective=0.05)], 30)
    for sample in samples:
        rows, columns = np.nonzero(sample["mask"])
        boxes = sample["boxes"][:, None]
        points = np.c_[columns, rows] + 0.5
        inside = (points > boxes[..., :2] - 0.01) & (points < boxes[..., 2:] + 0.01)
        assert inside.all(2).any(0).all()
        for level, box in zip(sample["categories"], sample["boxes"], strict=True):
            assert (sample["mask"] == level).any() or np.prod(box[2:] - box[:2]) < 100
    assert {len(sample["boxes"]) for sample in samples} >= {1, 2}


def test_a_field_gives_each_sample_its_size(data):
    for sample in transformed(data, [T.RandomAffine(0, size_field="size")]):
        assert sample["image"].shape == (40 + sample["index"], 70, 3)
    with pytest.raises(ValueError, match='Target field with 2 values, but "place" is not'):
        one(data, T.RandomAffine(0, size_field="place"))
    with pytest.raises(ValueError, match="not both"):
        T.RandomAffine(0, size=8, size_field="size")


@pytest.mark.parametrize(("share", "count"), [(0.2, 2), (0.5, 3), (1, 4)])
def test_copy_paste_adds_mirrored_instances(data, share, count):
    for sample in draws(data, [T.CopyPaste(share, flip_index=[2, 1, 0])], 1):
        assert len(sample["boxes"]) == count
        assert_labels_are_on_their_paint(sample)
        np.testing.assert_array_equal(sample["image"][..., 0], sample["mask"])
        assert (np.diff(sample["keypoints"][..., 0]) == 3).all()
        sizes = sample["boxes"][:, 2:] - sample["boxes"][:, :2]
        assert np.count_nonzero(sample["mask"]) == sizes.prod(1).sum()


def test_copy_paste_leaves_out_what_would_cover_a_box(data):
    steps = [T.RandomHorizontalFlip(flip_index=()), T.CopyPaste(1, mirror=False)]
    samples = draws(data, steps)
    for sample in samples:
        assert_labels_are_on_their_paint(sample)
    assert {len(sample["boxes"]) for sample in samples} == {2, 4}


@pytest.mark.parametrize("least", [0, 0.3])
def test_instance_cut_mix_hides_no_box_and_always_brings_one(data, least):
    steps = [T.RandomHorizontalFlip(flip_index=()), T.InstanceCutMix(min_visibility=least)]
    samples = draws(data, steps, 40)
    for sample in samples:
        if least == 0:  # Otherwise a sliver may come without its labels.
            assert_labels_are_on_their_paint(sample)
        areas = (sample["boxes"][:, 2:] - sample["boxes"][:, :2]).prod(1)
        assert areas[:2].tolist() == [22 * 24] * 2
        assert (areas >= least * 22 * 24).all()
        assert len(areas) > 2 or np.count_nonzero(sample["mask"]) == areas.sum()
    assert sum(len(sample["boxes"]) > 2 for sample in samples) > 20


@pytest.mark.parametrize(("container", "count"), [(T.Compose, 8), (T.ComposeMixes, 6)])
def test_the_members_of_compose_mixes_do_not_mix_each_others_samples(data, container, count):
    steps = container([T.MixUp(), T.MixUp()])
    assert len(one(data, steps, fields=["image", "boxes"])["boxes"]) == count


def test_select_instance_gives_a_sample_for_each_instance(data):
    samples = transformed(data.subset([3, 3, 0]), [T.SelectInstance([1, 0, 1])])
    assert [sample["categories"].tolist() for sample in samples] == [[170], [160], [110]]
    with pytest.raises(dlcache.Error, match="instance 2, because the sample has 2"):
        one(data, T.SelectInstance([2]))
    with pytest.raises(dlcache.Error, match="it has only 1"):
        list(transformed(data, [T.SelectInstance([0])]))


def test_box_jitter_draws_from_truncated_normal_distributions(data):
    jitter = T.RandomBoxJitter(0.4, 0.5, (0.2, 2), 1)
    boxes = np.array(
        [
            s["boxes"][1]
            for s in draws(data.subset([0] * 100), [jitter], 10, fields=["image", "boxes"])
        ]
    )
    scales = (boxes[:, 2:] - boxes[:, :2]) / (22, 24)
    shifts = ((boxes[:, 2:] + boxes[:, :2]) / 2 - (47, 68)) / (22, 24)
    shifted = np.abs(shifts).max(1) > 1e-5
    assert shifted.mean() == pytest.approx(0.5, abs=0.06)
    assert stats.kstest(scales[:, 0], stats.truncnorm(0.2, 2).cdf).pvalue > 1e-3
    assert stats.kstest(shifts[shifted, 0], stats.truncnorm(-0.4, 0.4).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("context", "window"), [(True, [-25, 0, 63, 44]), (False, [-14, 0, 52, 44])]
)
def test_crop_to_box_shows_the_window_that_it_reports(data, context, window):
    crop = T.CropToBox((66, 132), 10, context=context, fill=9, mask_fill=0, window_field="place")
    sample = one(data, crop)
    assert sample["place"].tolist() == [window]
    assert_labels_are_on_their_paint(sample, 1)
    canvas = np.pad(painted_sample(0)["image"], [(0, 0), (30, 0), (0, 0)], constant_values=9)
    canvas[:, 70:] = canvas[:, 70:] if context else 9
    expected = cv2.resize(canvas[:44, window[0] + 30 : window[2] + 30], (132, 66))
    np.testing.assert_allclose(sample["image"], expected, atol=1)


def test_crop_to_box_is_all_fill_without_a_box(data):
    steps = T.SanitizeBoundingBoxes(50), T.CropToBox(8, fill=9, mask_fill=0)
    assert (one(data, *steps)["image"] == np.full((8, 8, 3), 9)).all()


@pytest.mark.parametrize(
    "step",
    [T.InstanceCutMix(), T.CopyPaste(), T.SelectInstance([0]), T.RandomBoxJitter(), T.CropToBox(8)],
)
def test_each_needs_boxes(data, step):
    with pytest.raises(ValueError, match="needs boxes"):
        one(data, step, fields=["image"])


def boxed(path, count):
    schema = LABELLED | {"window": fields.Target(4), "video": fields.Array("int64", ())}
    samples = [labelled_sample(40, 50, i) | {"window": [0] * 4, "video": 0} for i in range(count)]
    return write(path, samples, schema, metadata={"flip_index": [0, 2, 1]})


def test_the_draws_after_a_selection_do_not_depend_on_the_batch_size(tmp_path):
    steps = [T.SelectInstance([0, 1, 2, 3]), T.RandomBoxJitter(), T.CropToBox(16)]
    options = {"transforms": steps, "fields": ["image", "boxes"], "seed": 0}
    data = boxed(tmp_path, 4)
    two, four = (
        np.concatenate([batch["image"] for batch in dlcache.Loader(data, size, **options)])
        for size in (2, 4)
    )
    assert np.array_equal(two, four)


def test_each_view_reports_its_own_window(tmp_path):
    crops = [T.CropToBox(16, margin, window_field="window") for margin in (0, 3)]
    data = boxed(tmp_path, 1)
    windows = dlcache.Loader(data, transforms=[T.MultiView(crops)]).peek()["window"]
    assert [window.tolist() for window in windows] == [
        one(data, crop)["window"].tolist() for crop in crops
    ]


def test_what_would_be_undone_or_differ_between_frames_is_refused(tmp_path):
    data = boxed(tmp_path, 2)
    with pytest.raises(ValueError, match="Exclude the polygons"):
        one(data, T.RandomBoxJitter())
    for step in (T.InstanceCutMix(), T.CopyPaste()):
        with pytest.raises(ValueError, match="frames of a clip differently"):
            dlcache.Loader(dlcache.views.Clips(data, 2), transforms=[step])
