"""Warps, pads and mosaics, against OpenCV and torchvision."""

import cv2
import numpy as np
import pytest
import torch
from samples import noise
from scenes import LABELLED, labelled_sample, moved, one, smooth_image, transformed, write
from scipy import stats
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

from dlcache import fields
from dlcache import transforms as T

HEIGHT, WIDTH = 90, 131
FILL = (10, 200, 30)
SAMPLE = labelled_sample(HEIGHT, WIDTH)


@pytest.fixture(scope="module", params=["raw", "zstd"])
def data(request, tmp_path_factory):
    return write(tmp_path_factory.mktemp("scene"), [SAMPLE], codec=request.param)


def opencv_warp(pixels, matrix, shape, flag=cv2.INTER_LINEAR, fill=FILL):
    """OpenCV's pixel i is centred on i."""
    centres = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    matrix = np.linalg.inv(centres) @ matrix @ centres
    return cv2.warpPerspective(pixels, matrix, shape[1::-1], flags=flag, borderValue=fill)


def away_from_edges(drawn, reach=1):
    """Where a picture of ones on zeros is the same all round. OpenCV blends at the edges."""
    square = np.ones((2 * reach + 1,) * 2, "uint8")
    low, high = (f(drawn, square, borderType=cv2.BORDER_REPLICATE) for f in (cv2.erode, cv2.dilate))
    return (low == 255) | (high == 0)


def assert_close(ours, theirs, where, largest=2):
    assert ours.shape == theirs.shape
    assert where.mean() > 0.5
    assert np.abs(ours.astype(int) - theirs)[where].max() <= largest


WARPS = [
    T.RandomAffine(40, (0.2, 0.2), (0.5, 1.6), (-15, 15, -9, 9), "bilinear", FILL, mask_fill=4000),
    T.RandomAffine(
        0, (0.2, 0.2), (0.5, 1.6), None, "bilinear", FILL, size=(70, 200), mask_fill=4000
    ),
    T.RandomRotation(180, "bilinear", expand=True, fill=FILL, mask_fill=4000),
    T.RandomPerspective(0.6, 1, fill=FILL, mask_fill=4000),
]


@pytest.mark.parametrize("step", WARPS)
@pytest.mark.parametrize("seed", range(4))
def test_a_warp_equals_opencvs_by_the_same_matrix(data, step, seed):
    ours = one(data, step, seed=seed)
    matrix, shape = ours["matrix"], ours["image"].shape
    inside = away_from_edges(
        opencv_warp(np.full((HEIGHT, WIDTH), 255, "uint8"), matrix, shape, fill=0)
    )
    assert_close(ours["image"], opencv_warp(SAMPLE["image"], matrix, shape), inside)
    mask = opencv_warp(SAMPLE["mask"], matrix, shape, cv2.INTER_NEAREST, 4000)
    assert (ours["mask"] == mask).mean() > 0.99


def fixed_affine(m):
    return m.RandomAffine((25, 25), None, (1.2, 1.2), (10, 10, -5, -5), InterpolationMode.BILINEAR)


FIXED = {
    "affine": fixed_affine,
    "off centre": lambda m: m.RandomAffine(
        (-70, -70), interpolation=InterpolationMode.BILINEAR, center=(50, 40)
    ),
    "rotation": lambda m: m.RandomRotation((33, 33), InterpolationMode.BILINEAR),
    "expanding rotation": lambda m: m.RandomRotation((33, 33), InterpolationMode.BILINEAR, True),
    "pad": lambda m: m.Pad([3, 5, 7, 9], {"others": 77}),
    "reflecting pad": lambda m: m.Pad(20, padding_mode="reflect"),
}


@pytest.mark.parametrize("name", FIXED)
def test_parameters_mean_what_torchvisions_do(data, name):
    def reference(image):
        return FIXED[name](v2)(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()

    white = reference(np.full_like(SAMPLE["image"], 255))[..., 0]
    inside = away_from_edges(white.copy()) | ("pad" in name)
    assert_close(one(data, FIXED[name](T))["image"], reference(SAMPLE["image"]), inside)


def test_boxes_move_as_torchvisions_do(data):
    boxes = tv_tensors.BoundingBoxes(SAMPLE["boxes"], format="XYXY", canvas_size=(HEIGHT, WIDTH))
    ours = one(data, fixed_affine(T), fields=["image", "boxes", "categories"])
    np.testing.assert_allclose(
        ours["boxes"], fixed_affine(v2)(boxes)[ours["categories"]], atol=1e-3
    )


def test_perspective_corners_have_torchvisions_distribution(data):
    start = np.array([[0, 0], [WIDTH - 1, 0], [WIDTH - 1, HEIGHT - 1], [0, HEIGHT - 1]], float)
    samples = transformed(data.subset([0] * 600), [T.RandomPerspective(p=1)], fields=["mask"])
    ours = np.array([moved(start, sample["matrix"]).round().ravel() for sample in samples])
    torch.manual_seed(0)
    theirs = np.array(
        [np.ravel(v2.RandomPerspective.get_params(WIDTH, HEIGHT, 0.5)[1]) for _ in ours]
    )
    assert (stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-3).all()
    assert np.array_equal([ours.min(0), ours.max(0)], [theirs.min(0), theirs.max(0)])


@pytest.mark.parametrize("turns", [-1, 0, 1, 2, 3])
@pytest.mark.parametrize(
    ("image", "mask"), [("uint8", "uint8"), ("int16", "int16"), ("float32", "int32")]
)
def test_quarter_turns_are_exact_for_every_dtype(tmp_path, turns, image, mask):
    rng = np.random.default_rng(0)
    sample = {"image": noise(rng, (37, 50, 5), image), "mask": noise(rng, (37, 50), mask)}
    data = write(tmp_path, [sample], {"image": fields.Image(image, 5), "mask": fields.Mask(mask)})
    ours = one(data, T.RandomRotate90(turns), T.Pad(2, 3, mask_fill=7), T.RandomHorizontalFlip(1))
    for name, fill in {"image": 3, "mask": 7}.items():
        margins = [(2, 2), (2, 2), (0, 0)][: sample[name].ndim]
        expected = np.pad(np.rot90(sample[name], turns), margins, constant_values=fill)[:, ::-1]
        np.testing.assert_array_equal(ours[name], expected, strict=True)


CHAINS = {
    "a crop of a rotation": [
        WARPS[2],
        T.CenterCrop((60, 70)),
        T.RandomHorizontalFlip(1, flip_index=()),
    ],
    "a rotation of a crop": [T.CenterCrop(60), T.Pad(9, FILL), WARPS[2]],
    "two warps": [T.RandomRotation((30, 30), "bilinear", fill=FILL), WARPS[2]],
    "two fills": [T.Pad(9, 255), WARPS[2], T.Pad(9, 0)],
    "a reflected pad": [T.Pad(20, padding_mode="reflect"), WARPS[2], T.Pad(9, padding_mode="edge")],
    "a letterbox": [T.LetterBox(160, fill=FILL), WARPS[2]],
    "a shrink": [WARPS[2], T.Resize((120, 140))],
    "colour between": [
        T.RandomHSV(0, 0, (0.5, 0.5)),
        WARPS[2],
        T.GaussianBlur(3, 1),
        T.CenterCrop(80),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_fused_chain_equals_its_steps_one_by_one(data, tmp_path, name):
    def fix(step):
        return T.RandomRotation((20, 20), "bilinear", True, fill=FILL) if step is WARPS[2] else step

    steps = [fix(step) for step in CHAINS[name]]
    expected = SAMPLE["image"]
    for i, step in enumerate(steps):
        expected = one(write(tmp_path / str(i), [{"image": expected}]), step)["image"]
    # Only hard edges differ much: fusing samples them once, where two passes blur them.
    span = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((3, 3), "uint8")).max(2)
    assert_close(one(data, *steps, fields=["image"])["image"], expected, span < 40, largest=4)


@pytest.mark.parametrize(
    ("step", "shape", "corner", "scaled"),
    [
        (T.LetterBox(64), (64, 64), (10, 0), (44, 64)),
        (T.LetterBox((200, 300), centered=False), (200, 300), (0, 0), (200, 291)),
        (T.LetterBox(200, scale_up=False), (200, 200), (55, 34), (90, 131)),
        (
            T.PadIfNeeded((100, 9), multiple=32, fill=114, mask_fill=0),
            (128, 160),
            (19, 14),
            (90, 131),
        ),
    ],
)
def test_a_letterbox_equals_opencvs_resize_on_grey(data, step, shape, corner, scaled):
    expected = np.full((*shape, 3), 114, "uint8")
    expected[corner[0] :, corner[1] :][: scaled[0], : scaled[1]] = cv2.resize(
        SAMPLE["image"], scaled[::-1]
    )
    assert_close(one(data, step)["image"], expected, np.ones(shape, bool))


@pytest.mark.parametrize("seed", range(6))
def test_a_mosaic_is_four_samples_pasted_round_one_point(tmp_path, seed):
    sizes = [(40, 64), (64, 31), (64, 64), (1, 1), (150, 20)]
    images = [smooth_image(*size, i) for i, size in enumerate(sizes)]
    samples = [
        {"image": image, "mask": np.full(image.shape[:2], i)} for i, image in enumerate(images)
    ]
    ours = one(write(tmp_path, samples, LABELLED), T.Mosaic(64, mask_fill=9), seed=seed)
    x, y = moved(np.array([64.0, 40.0]), ours["matrix"]).astype(int)
    assert 32 <= min(x, y) <= max(x, y) < 96

    canvas = np.full((528, 528, 3), 114, "uint8")
    for down, across in np.ndindex(2, 2):
        image = images[ours["mask"][y - 1 + down, x - 1 + across]]
        top, left = 200 + y - image.shape[0] * (1 - down), 200 + x - image.shape[1] * (1 - across)
        canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    assert np.array_equal(ours["image"], canvas[200:328, 200:328])
    assert np.array_equal(ours["mask"] == 9, (ours["image"] == 114).all(2))


@pytest.mark.parametrize("seed", range(4))
def test_a_warped_mosaic_equals_opencvs_warp_of_the_canvas(tmp_path, seed):
    data = write(tmp_path, [{"image": smooth_image(64 - 9 * i, 64, i)} for i in range(4)])
    canvas = one(data, T.Mosaic(64), seed=seed)
    affine = T.RandomAffine(20 * (seed % 2), (0.1, 0.1), (0.5, 1.5), None, "bilinear", 114, size=64)
    ours = one(data, T.Mosaic(64), affine, seed=seed)
    matrix = ours["matrix"] @ np.linalg.inv(canvas["matrix"])
    seams = (
        cv2.morphologyEx(canvas["image"], cv2.MORPH_GRADIENT, np.ones((3, 3), "uint8")).max(2) > 45
    )
    smooth = opencv_warp(255 * seams.astype("uint8"), matrix, (64, 64), fill=255) == 0
    assert_close(
        ours["image"], opencv_warp(canvas["image"], matrix, (64, 64), fill=(114,) * 3), smooth, 12
    )
    assert (
        np.abs(
            ours["image"].astype(int)
            - opencv_warp(canvas["image"], matrix, (64, 64), fill=(114,) * 3)
        )[smooth].mean()
        < 0.4
    )


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [("keypoints", [3 / 4, 1 / 4]), ("density", [9 / 10, 1 / 10]), ("hybrid", [0.5, 0.1])],
)
def test_a_keypoint_crop_favours_points_as_deeplabcut_does(tmp_path, sampling, expected):
    points = [[[50, 50, 2], [52, 50, 2], [50, 52, 2]], [[950, 50, 2], [500, 50, 0], [0, 0, 0]]]
    data = write(tmp_path, [{"mask": np.zeros((100, 1000), int), "keypoints": points}])
    step = T.RandomKeypointCrop(10, 0, sampling)
    lefts = np.array([-s["matrix"][0, 2] for s in transformed(data.subset([0] * 2000), [step])])
    assert [(lefts < 99).mean(), (lefts > 891).mean()] == pytest.approx(expected, abs=0.035)
    assert sampling == "hybrid" or set(lefts) == {49, 51, 941}


def test_a_resize_after_a_turn_reads_nothing_that_was_cropped_away(tmp_path):
    image = np.pad(np.zeros((4, 4, 3), int), [(2, 2), (2, 2), (0, 0)], constant_values=255)
    steps = T.RandomRotate90(1), T.CenterCrop(4), T.Resize(32)
    assert one(write(tmp_path, [{"image": image}]), *steps)["image"].max() == 0


def test_a_nearest_resize_after_a_turn_breaks_ties_as_it_does_alone(tmp_path):
    data = write(tmp_path, [{"mask": np.arange(16).reshape(4, 4)}])
    assert one(data, T.RandomRotate90(2), T.Resize(2))["mask"].tolist() == [[10, 8], [2, 0]]


@pytest.mark.parametrize(
    ("dtype", "grey"), [("uint8", 114), ("uint16", 114 * 257), ("float32", 114 / 255)]
)
def test_the_default_grey_follows_the_dtype(tmp_path, dtype, grey):
    data = write(tmp_path, [{"image": np.zeros((2, 8, 3), dtype)}], {"image": fields.Image(dtype)})
    assert one(data, T.LetterBox(8))["image"][0, 0, 0] == pytest.approx(grey)
    scaled = one(data, T.ToDtype("float32", scale=True), T.LetterBox(8))
    assert scaled["image"][0, 0, 0] == pytest.approx(114 / 255)
