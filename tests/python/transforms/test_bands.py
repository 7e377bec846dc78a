"""Every geometric transform, on every dtype and on several band counts."""

import numpy as np
import pytest
import torch
from scenes import one, write
from scipy import ndimage
from torchvision.transforms import InterpolationMode, v2

from dlcache import fields
from dlcache import transforms as T

HEIGHT, WIDTH = 45, 70
RANGES = {"uint8": (0, 255), "uint16": (0, 65535), "int16": (-32768, 32767), "float32": (-1, 1)}
MASKS = {"uint8": "int32", "uint16": "uint8", "int16": "uint16", "float32": "int16"}


@pytest.fixture(
    scope="module",
    params=[(dtype, bands) for dtype in RANGES for bands in (1, 3, 4, 8, 13)],
    ids=lambda form: f"{form[0]}x{form[1]}",
)
def scene(request, tmp_path_factory):
    dtype, bands = request.param
    rng = np.random.default_rng(bands)
    limits = np.iinfo(MASKS[dtype])
    sample = {
        "image": rng.uniform(*RANGES[dtype], (HEIGHT, WIDTH, bands)).astype(dtype),
        "mask": rng.integers(limits.min, limits.max, (HEIGHT, WIDTH), MASKS[dtype]),
    }
    schema = {"image": fields.Image(dtype, bands), "mask": fields.Mask(MASKS[dtype])}
    return sample, write(tmp_path_factory.mktemp("bands"), [sample], schema, codec="zstd")


def in_torch(step, pixels):
    planes = torch.from_numpy(np.atleast_3d(pixels).astype("float64")).permute(2, 0, 1)
    result = step(planes).permute(1, 2, 0).numpy()
    return result if pixels.ndim == 3 else result[..., 0]


def tolerance(image, share):
    """A share of the range and a rounding, or what uint8's fixed point allows."""
    if image.dtype == "uint8" and image.shape[2] <= 4:
        return 3
    return share * np.ptp(RANGES[image.dtype.name]) + 0.5 * (image.dtype != "float32")


def turn(m, turns):
    return T.RandomRotate90(turns) if m is T else lambda planes: planes.rot90(turns, (1, 2))


MOVES = [
    lambda m: [m.CenterCrop((33, 40))],
    lambda m: [m.RandomHorizontalFlip(1)],
    lambda m: [m.RandomVerticalFlip(1)],
    lambda m: [m.Pad([3, 5, 7, 9]), m.Pad(4, padding_mode="reflect")],
    lambda m: [m.Resize((37, 101), InterpolationMode.NEAREST_EXACT)],
    lambda m: [turn(m, 1)],
    lambda m: [turn(m, 2)],
    lambda m: [m.CenterCrop((33, 40)), turn(m, 3), m.RandomHorizontalFlip(1)],
    lambda m: [turn(m, 1), m.RandomVerticalFlip(1), m.Pad([1, 2, 3, 4]), m.CenterCrop((40, 21))],
    lambda m: [turn(m, 1), m.Pad([1, 0, 3, 0], padding_mode="edge"), turn(m, 1)],
]


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
def test_steps_that_only_move_pixels_are_exact(scene, memory_format):
    sample, data = scene
    for steps in MOVES:
        ours = one(data, *steps(T), memory_format=memory_format)
        cast = one(data, *steps(T), T.ToDtype("float32"), memory_format=memory_format)
        for name, pixels in sample.items():
            expected = in_torch(v2.Compose(steps(v2)), pixels)
            np.testing.assert_array_equal(ours[name], expected.astype(pixels.dtype), strict=True)
            np.testing.assert_array_equal(cast[name], expected)


@pytest.mark.parametrize("antialias", [True, False])
def test_a_resize_equals_torchvisions(scene, antialias):
    sample, data = scene
    for size, turns in ((38, 60), 0), ((90, 13), 0), ((50, 31), 1):
        ours = one(data, turn(T, turns), T.Resize(size, antialias=antialias))["image"]
        steps = v2.Compose([turn(v2, turns), v2.Resize(size, antialias=antialias)])
        assert np.abs(ours - in_torch(steps, sample["image"])).max() <= tolerance(ours, 2e-4)


def source_places(sample):
    """The row and column of the source on which each pixel's centre falls."""
    y, x = np.indices(sample["image"].shape[:2]) + 0.5
    u, v, w = np.tensordot(np.linalg.inv(sample["matrix"].astype(float)), [x, y, 1 + 0 * x], 1)
    return np.array([v / w, u / w])


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_a_warp_equals_scipys_by_the_same_matrix(scene, interpolation):
    sample, data = scene
    for steps in (
        [T.RandomAffine(40, (0.1, 0.1), (0.8, 1.5), 10, interpolation)],
        [T.CenterCrop((HEIGHT, WIDTH)), turn(T, 1), T.RandomRotation(180, interpolation, True)],
        [T.RandomPerspective(0.3, 1, interpolation)],
    ):
        ours = one(data, *steps)
        places = source_places(ours)
        inside = ((places > 0) & (places < [[[HEIGHT]], [[WIDTH]]])).all(0)
        clear = (np.abs(places - places.round()) > 0.002).all(0)
        assert (inside & clear).mean() > 0.4
        for name, pixels in sample.items():
            assert not ours[name][clear & ~inside].any()
            blends = name == "image" and interpolation == "bilinear"
            expected = [
                ndimage.map_coordinates(band, places - 0.5, order=int(blends), mode="nearest")
                for band in np.atleast_3d(pixels).astype(float).transpose(2, 0, 1)
            ]
            error = np.abs(np.atleast_3d(ours[name]) - np.dstack(expected))[inside & clear].max()
            assert error <= (tolerance(pixels, 2e-5) if blends else 0)


def test_a_mosaic_and_a_letterbox_keep_the_pixels_that_they_place(scene):
    sample, data = scene
    for step in T.Mosaic(160), T.LetterBox(96, scale_up=False), T.PadIfNeeded(multiple=32):
        ours = one(data, step)
        left, top = ours["matrix"][:2, 2].astype(int)
        for name, pixels in sample.items():
            assert np.array_equal(ours[name][top : top + HEIGHT, left : left + WIDTH], pixels)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("bands", [1, 3, 13])
def test_what_is_not_finite_reaches_only_the_pixels_that_take_a_share(tmp_path, value, bands):
    """Those are the pixels that a 1 among zeros reaches, in the same band."""
    spots = np.random.default_rng(0).random((24, 36, bands)) < 0.02
    schema = {"image": fields.Image("float32", bands)}
    ones = write(tmp_path / "ones", [{"image": spots.astype("float32")}], schema)
    data = write(tmp_path / "data", [{"image": np.where(spots, value, 0).astype("f4")}], schema)
    for steps in (
        *(steps(T) for steps in MOVES),
        [T.Resize((8, 12))],
        [T.Resize((8, 12), antialias=False)],
        [T.Resize((72, 36))],
        [T.Pad(3), T.Resize((20, 31))],
        [T.RandomRotation((90, 90), "bilinear")],
        [T.RandomRotation((30, 30), "bilinear")],
        [T.RandomRotation((30, 30))],
    ):
        expected = np.where(one(ones, *steps)["image"] > 0, value, 0)
        np.testing.assert_array_equal(one(data, *steps)["image"], expected)
