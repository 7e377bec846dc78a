"""Boxes, keypoints, polygons and masks follow the pixels."""

import albumentations as A
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import contents
from scenes import LABELLED, labelled_sample, moved, one, transformed, write

import dlcache
from dlcache import transforms as T

SIDE = 160


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    samples = [labelled_sample(90 + 9 * i, 131 - 5 * i, i) for i in range(6)]
    return write(tmp_path_factory.mktemp("labelled"), samples, metadata={"flip_index": [0, 2, 1]})


@pytest.fixture(scope="module")
def markers(tmp_path_factory):
    """Red blobs at keypoints, and green ones at the corners of a box, which has a mask too."""
    samples, rng = [], np.random.default_rng(0)
    y, x = np.indices((SIDE, SIDE)) + 0.5
    for _ in range(4):
        points = np.array([[40, 80], [80, 80], [120, 80]]) + rng.uniform(-5, 5, (3, 2))
        box = np.array([45, 40, 115, 120]) + rng.integers(-5, 5, 4)
        corners = box[[[0, 1], [2, 1], [2, 3], [0, 3]]]
        image = np.zeros((SIDE, SIDE, 3))
        for channel, centres in enumerate([points, corners]):
            image[..., channel] = sum(
                250 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 18) for a, b in centres
            )
        mask = (x > box[0]) & (x < box[2]) & (y > box[1]) & (y < box[3])
        samples.append(
            {
                "image": image.round(),
                "mask": mask,
                "boxes": [box],
                "keypoints": [np.c_[points, [2, 2, 2]]],
                "polygons": np.c_[corners, np.zeros((4, 2))],
            }
        )
    return write(tmp_path_factory.mktemp("markers"), samples, metadata={"flip_index": [2, 1, 0]})


def whole_blobs(plane):
    """The centres of the blobs that no edge has cut, known by their smooth outlines."""
    count, regions = cv2.connectedComponents((plane > 0).astype("uint8"))
    steep = cv2.dilate(
        np.pad(plane[1:-1, 1:-1] == 0, 1, constant_values=True).astype("uint8"),
        np.ones((3, 3), "uint8"),
    )
    y, x = np.indices(plane.shape) + 0.5
    for region in range(1, count):
        weights = plane * (regions == region)
        if weights.max() > 150 and weights[steep > 0].max() < 12 and weights.sum() > 1000:
            yield np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()


MOVES = st.sampled_from(
    [
        T.RandomAffine(45, (0.1, 0.1), (0.8, 1.2), 10, "bilinear"),
        T.RandomAffine(0, (0.1, 0.1), (0.8, 1.2), None, "bilinear", size=(150, 170)),
        T.RandomRotation(180, "bilinear", expand=True),
        T.RandomPerspective(0.2, 1),
        T.RandomRotate90(),
        T.RandomHorizontalFlip(),
        T.RandomVerticalFlip(),
        T.Pad([3, 8, 13, 2]),
        T.PadIfNeeded(multiple=32),
        T.LetterBox((170, 190), fill=0),
        T.Resize((140, 180)),
        T.CenterCrop((141, 150)),
        T.RandomCrop(140, pad_if_needed=True),
        T.RandomResizedCrop(150, (0.7, 1), interpolation="bicubic"),
        T.RandomKeypointCrop(145),
        T.RandomAffine(30, (0.1, 0.1), interpolation="bicubic"),
        T.RandomShortestSize((140, 170), 190),
        T.RandomResize(140, 180),
        T.ScaleJitter(160, (0.9, 1.2)),
        T.ResizeKeepRatio(160, random_aspect_prob=1),
        T.TrimBorder(7),
        T.RandomSizeCrop(120, 150),
        T.FixedSizeCrop((140, 170)),
        T.RandomIoUCrop(0.8),
        T.RandomZoomOut(side_range=(1, 1.4)),
        T.TimmRandAugment(4, prob=1, ops=["ShearX", "ShearY", "TranslateXRel", "Rotate"], fill=0),
        T.GaussianBlur(3),
        T.MotionBlur(3),
        T.Compose([T.RandomApply([T.Mosaic(100, fill=0), T.CenterCrop(SIDE)])]),
    ]
)


# Nothing mixes after a step for the whole batch, and no matrix describes a bent image.
LAST_MOVES = st.sampled_from(
    [
        [],
        [],
        [T.ResizeBatch([150, (170, 140)]), T.RandomHorizontalFlip(), T.PadBatch(32)],
        [T.ElasticTransform(600, 25)],
        [T.GridDistortion(3, 0.12, p=1)],
    ]
)


@settings(max_examples=300)
@given(st.lists(MOVES, min_size=1, max_size=4, unique=True), LAST_MOVES, st.integers(0, 1000))
def test_every_marker_is_found_within_half_a_pixel_of_its_label(markers, chain, last, seed):
    chain = chain + last
    sample = one(markers, *chain, seed=seed, matrix=False)
    keypoints = sample["keypoints"].reshape(-1, 3)
    for channel, labels in enumerate(
        [keypoints[keypoints[:, 2] > 0, :2], sample["polygons"][:, :2]]
    ):
        for centre in whole_blobs(sample["image"][..., channel].astype(float)):
            assert np.hypot(*(labels - centre).T).min() < 0.5
    # Each corner is on its box too, and the mask is where the polygons are.
    for instance, box in enumerate(sample["boxes"]):
        own = sample["polygons"][sample["polygons"][:, 2] == instance, :2]
        np.testing.assert_allclose(box, [*own.min(0), *own.max(0)], atol=1e-2)
    drawn = (
        one(markers, *chain, T.RenderPolygons(merged=True), seed=seed, matrix=False)["instance_map"]
        > 0
    )
    assert not cv2.erode((drawn != sample["mask"]).astype("uint8"), np.ones((3, 3), "uint8")).any()


def test_the_markers_can_be_found_at_all(markers):
    image = one(markers, T.RandomRotation(180, "bilinear", expand=True))["image"].astype(float)
    assert [len(list(whole_blobs(image[..., channel]))) for channel in (0, 1)] == [3, 4]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([T.CenterCrop((40, 61))], [A.CenterCrop(40, 61)]),
        ([T.Resize((50, 200)), T.RandomVerticalFlip(1)], [A.Resize(50, 200), A.VerticalFlip(p=1)]),
        (
            [T.PadIfNeeded(140), T.RandomHorizontalFlip(1)],
            [A.PadIfNeeded(140, 140), A.HorizontalFlip(p=1)],
        ),
        ([T.RandomAffine((-30, -30), scale=(1.5, 1.5))], [A.Affine(1.5, rotate=(30, 30), p=1)]),
    ],
)
def test_boxes_and_their_categories_equal_albumentations(data, ours, theirs):
    reference = A.Compose(theirs, A.BboxParams("pascal_voc", ["categories"], min_visibility=1e-9))
    given = data[0]
    expected = reference(
        image=given["image"], bboxes=given["boxes"], categories=given["categories"]
    )
    sample = one(data, *ours, fields=["image", "boxes", "categories"])
    assert sample["categories"].tolist() == list(expected["categories"])
    # It turns boxes about a point half a pixel from the image's centre.
    tolerance = 0.7 if isinstance(ours[0], T.RandomAffine) else 1e-3
    np.testing.assert_allclose(sample["boxes"], expected["bboxes"], atol=tolerance)


@pytest.mark.parametrize("seed", range(5))
def test_all_fields_drop_the_same_instances(data, seed):
    sample = one(data, T.RandomCrop(50), seed=seed)
    kept = sample["categories"]
    assert len(kept) < 6
    expected = moved(data[0]["keypoints"][kept, :, :2], sample["matrix"])
    np.testing.assert_allclose(sample["keypoints"][..., :2], expected, atol=1e-3)
    assert np.array_equal(
        sample["keypoints"][..., 2] > 0, ((expected >= 0) & (expected <= 50)).all(2)
    )
    for instance, triangle in enumerate(expected.astype("f4")):
        square = np.array([[0, 0], [50, 0], [50, 50], [0, 50]], "f4")
        area, overlap = cv2.intersectConvexConvex(triangle, square)
        own = sample["polygons"][sample["polygons"][:, 2] == instance, :2]
        assert cv2.contourArea(own) == pytest.approx(area, abs=0.01)
        np.testing.assert_allclose(
            sample["boxes"][instance], np.r_[overlap.min((0, 1)), overlap.max((0, 1))], atol=1e-2
        )


def test_a_polygon_that_passes_round_a_corner_does_not_stretch_its_box(tmp_path):
    hook = [[15, 15], [15, 2], [2, 2], [2, 25], [1, 25], [1, 1], [18, 1], [18, 15]]
    sample = {
        "mask": np.zeros((40, 40), int),
        "boxes": [[1, 1, 18, 25]],
        "polygons": np.c_[hook, np.zeros((8, 2))],
    }
    assert one(write(tmp_path, [sample]), T.CenterCrop(20))["boxes"].tolist() == [[5, 0, 8, 5]]


@pytest.mark.parametrize("flip", [T.RandomHorizontalFlip, T.RandomVerticalFlip])
@pytest.mark.parametrize(
    ("given", "order"), [(None, [0, 2, 1]), ([1, 0, 2], [1, 0, 2]), ((), [0, 1, 2])]
)
def test_a_flip_swaps_left_and_right(data, flip, given, order):
    sample = one(data, flip(1, flip_index=given))
    expected = moved(data[0]["keypoints"][:, order, :2], sample["matrix"])
    np.testing.assert_allclose(sample["keypoints"][..., :2], expected, atol=1e-4)


@pytest.mark.parametrize("names", [None, ["mask", "unique"]])
def test_unique_keypoints_have_twins_of_their_own(tmp_path, names):
    points = [[1, 1, 2], [2, 2, 2], [3, 3, 2]]
    schema = LABELLED | {"unique": dlcache.fields.Keypoints((3,), per_instance=False)}
    sample = {"mask": np.zeros((9, 9), int), "keypoints": [points], "unique": points}
    data = write(
        tmp_path,
        [sample],
        schema,
        metadata={"flip_index": [0, 2, 1], "unique_flip_index": [1, 0, 2]},
    )
    assert one(data, T.RandomHorizontalFlip(1), fields=names)["unique"][0, :, 0].tolist() == [
        7,
        8,
        6,
    ]


def test_a_flip_never_guesses_which_points_are_twins(tmp_path, data):
    with pytest.raises(ValueError, match="Pass flip_index"):
        one(write(tmp_path, [labelled_sample(9, 9)]), T.RandomHorizontalFlip())
    with pytest.raises(ValueError, match="each index from 0 to 2 exactly once"):
        one(data, T.RandomHorizontalFlip(flip_index=[0, 0, 1]))
    with pytest.raises((ValueError, dlcache.Error), match=r"2 entries.*3 keypoints"):
        one(data, T.RandomHorizontalFlip(1, flip_index=[1, 0]))


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({}, [0, 1, 2, 3]),
        ({"min_size": 2}, [0, 1, 3]),
        ({"min_area": 50}, [0, 1]),
        ({"min_visibility": 0.3}, [0, 2, 3]),
        ({"min_visibility": 1}, [0, 2, 3]),
        ({"max_aspect_ratio": 10}, [0, 1, 3]),
    ],
)
def test_boxes_are_filtered_by_what_is_left_of_them(tmp_path, limits, kept):
    boxes = [[12, 12, 22, 22], [5, 5, 15, 15], [12, 12, 12.75, 22], [20, 20, 22, 22], [0, 0, 9, 9]]
    data = write(
        tmp_path, [{"mask": np.zeros((40, 40), int), "boxes": boxes, "categories": range(5)}]
    )
    steps = T.CenterCrop(20), T.Resize(40), T.SanitizeBoundingBoxes(**limits)
    assert one(data, *steps)["categories"].tolist() == kept


def test_a_mosaic_joins_the_instances_of_all_four(data):
    sample = one(data, T.Mosaic(400))
    assert len(sample["boxes"]) == 24
    for instance, category in enumerate(sample["categories"]):
        stored = data[category // 100]["keypoints"][category % 100]
        shifts = sample["keypoints"][instance] - stored
        np.testing.assert_allclose(shifts, [shifts[0].round()] * 3, atol=1e-3)
        x, y = stored[0, :2].astype(int)
        there = sample["mask"][y + round(shifts[0, 1]), x + round(shifts[0, 0])]
        assert there == data[category // 100]["mask"][y, x]
    np.testing.assert_allclose(
        sample["polygons"][:, :2], sample["keypoints"][..., :2].reshape(-1, 2)
    )
    assert sample["polygons"][:, 2].tolist() == np.repeat(range(24), 3).tolist()


@pytest.mark.parametrize("stride", [1, 4])
def test_polygons_are_rendered_where_opencv_finds_cell_centres_inside(data, stride):
    sample = one(data, T.RenderPolygons(stride))
    masks = sample["instance_masks"]
    assert masks.shape == (6, -(-90 // stride), -(-131 // stride))
    for mask, points in zip(masks, sample["keypoints"], strict=True):
        triangle = points[:, :2].copy()
        cells = np.ndindex(mask.shape)
        inside = [
            cv2.pointPolygonTest(triangle, ((x + 0.5) * stride, (y + 0.5) * stride), False) > 0
            for y, x in cells
        ]
        assert mask.ravel().tolist() == inside
    expected = np.zeros(masks.shape[1:], "int32")
    for instance in np.argsort(-masks.sum((1, 2), dtype=int), kind="stable"):
        expected[masks[instance] > 0] = instance + 1
    assert np.array_equal(
        one(data, T.RenderPolygons(stride, merged=True))["instance_map"], expected
    )


def test_a_margin_adds_the_cells_whose_centres_lie_that_near_a_polygon(data):
    sample = one(data, T.RenderPolygons(4, margin=1))
    near = [(0, -1), (0, 1), *((step, 0) for step in np.linspace(-1, 1, 41))]
    for mask, points in zip(sample["instance_masks"][:3], sample["keypoints"], strict=False):
        triangle = points[:, :2].copy()
        inside = [
            any(
                cv2.pointPolygonTest(triangle, (4 * x + 2 + dx, 4 * y + 2 + dy), False) > 0
                for dx, dy in np.array(near).tolist()
            )
            for y, x in np.ndindex(mask.shape)
        ]
        assert mask.ravel().tolist() == inside


def test_padded_instances_are_the_concatenated_ones_in_rows(data):
    steps = [T.RandomCrop(50), T.RenderPolygons(2)]
    joined = dlcache.Loader(data, 6, transforms=steps, seed=0).peek()
    padded = dlcache.Loader(data, 6, transforms=[*steps, T.PadInstances(7)], seed=0).peek()
    assert padded["instance_counts"].tolist() == np.diff(joined["instance_offsets"]).tolist()
    assert "instance_offsets" not in padded
    used = np.arange(7) < padded["instance_counts"][:, None]
    for name in ("boxes", "categories", "keypoints", "instance_masks"):
        assert np.array_equal(padded[name][used], joined[name])
        assert (padded[name][~used] == -(name == "categories")).all()


def test_too_many_instances_are_an_error_unless_truncated(data):
    with pytest.raises(dlcache.Error, match=r"sample 0.*6 instances.*PadInstances is 2"):
        one(data, T.PadInstances(2))
    sample = one(data, T.PadInstances(2, truncate=True))
    assert sample["categories"].tolist() == [[0, 1]]
    assert sample["polygons"][:, 2].tolist() == [0, 0, 0, 1, 1, 1]


def test_samples_without_instances_go_through_everything(tmp_path):
    data = write(tmp_path, [labelled_sample(30, 40, count=0)], metadata={"flip_index": [0, 2, 1]})
    steps = [*dlcache.presets.yolo(32), T.RandomKeypointCrop(20), T.CutMix(), T.RenderPolygons()]
    [sample] = transformed(data, steps)
    assert (sample["boxes"].shape, sample["instance_masks"].shape) == ((0, 4), (0, 20, 20))


@pytest.mark.parametrize("workers", [1, 5])
def test_mixed_batches_do_not_depend_on_workers_or_codec(data, tmp_path, workers):
    packed = write(tmp_path, list(data), codec="zstd", metadata=data.metadata)
    steps = [
        *dlcache.presets.yolo(64, degrees=10, mosaic=0.7),
        T.CutMix(),
        *dlcache.presets.deeplabcut(48, hist_eq=True),
    ]
    options = {"batch_size": 4, "shuffle": True, "seed": 1, "transforms": steps}
    plain = dlcache.Loader(data, num_workers=0, **options)
    assert contents(dlcache.Loader(packed, num_workers=workers, **options)) == contents(plain)
    assert dlcache.Loader.from_config(plain.config()).config() == plain.config()


def test_an_image_and_a_mask_of_different_sizes_are_named(tmp_path):
    data = write(tmp_path, [labelled_sample(9, 9) | {"mask": np.zeros((9, 8), int)}])
    with pytest.raises(dlcache.Error, match=r'field "mask" has the height and width \(9, 8\)'):
        one(data, T.CenterCrop(4))


BLANK = {"mask": np.zeros((40, 40), int)}


@pytest.mark.parametrize(
    ("step", "box"), [(T.Pad(20), [50, 50, 60, 60]), (T.LetterBox(80), [60, 60, 80, 80])]
)
def test_labels_outside_the_image_never_land_on_padding(tmp_path, step, box):
    boxes = [[30, 30, 60, 60], [42, 5, 48, 15], [20, 20, 20, 20]]
    sample = one(
        write(tmp_path, [BLANK | {"boxes": boxes, "keypoints": np.full((3, 3, 3), 45)}]), step
    )
    assert sample["boxes"].tolist() == [box]
    assert not sample["keypoints"][..., 2].any()


@pytest.mark.parametrize(
    ("ring", "box"),
    [([[5, 5], [15, 5], [5, 15]], [4, 4, 14, 14]), ([[5, 5], [9, 5]], [0, 0, 38, 38])],
)
def test_a_box_that_is_looser_than_its_polygon_is_not_taken_for_cut(tmp_path, ring, box):
    sample = BLANK | {"boxes": [[0, 0, 40, 40]], "polygons": np.pad(ring, [(0, 0), (0, 2)])}
    steps = T.CenterCrop(38), T.SanitizeBoundingBoxes(min_visibility=0.9)
    assert one(write(tmp_path, [sample]), *steps)["boxes"].tolist() == [box]


def test_polygons_without_boxes_keep_every_instance(tmp_path):
    square = np.array([[0, 0], [5, 0], [5, 5], [0, 5]])
    polygons = np.vstack([np.c_[square + 17 * i, [[i, 0]] * 4] for i in range(3)])
    sample = one(
        write(tmp_path, [BLANK | {"polygons": polygons}]), T.CenterCrop(20), T.RenderPolygons()
    )
    assert sample["instance_masks"].sum((1, 2)).tolist() == [0, 25, 0]


def test_cutmix_cuts_its_patch_out_of_polygons(tmp_path):
    everything = [[0, 0, 0, 0], [40, 0, 0, 0], [40, 40, 0, 0], [0, 40, 0, 0]]
    samples = [
        {"mask": np.full((40, 40), i), "categories": [i], "polygons": everything} for i in range(9)
    ]
    mixed = transformed(
        write(tmp_path, samples), [T.CutMix(8), T.CenterCrop(30), T.RenderPolygons()]
    )
    for sample in [sample for sample in mixed if len(set(sample["categories"])) == 2]:
        assert np.array_equal(
            sample["instance_masks"], sample["mask"] == sample["categories"][:, None, None]
        )
