"""The single steps of the policies and of dense recipes, against the libraries that name them."""

import itertools

import albumentations as A
import numpy as np
import pytest
import torch
from distributions import agree, describe_images, many, seed_references, textured_image
from PIL import Image, ImageFilter
from samples import image_dataset, noise
from scenes import one
from torchvision.transforms import v2

from dlcache import transforms as T

NOISE = noise(np.random.default_rng(0), (61, 83, 3)) // 4 * 3 + 20
PICTURE = textured_image(40, 48)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("noise"), [NOISE])


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("picture"), [PICTURE])


def planes(image):
    return torch.from_numpy(image).permute(2, 0, 1)


def distance(ours, theirs):
    return np.abs(ours.astype(float) - np.asarray(theirs))


@pytest.mark.parametrize(
    ("make", "largest"),
    [
        (lambda m: m.RandomInvert(1), 0),
        (lambda m: m.RandomSolarize(100, 1), 0),
        (lambda m: m.RandomPosterize(3, 1), 0),
        (lambda m: m.RandomAutocontrast(1), 1),
        (lambda m: m.RandomAdjustSharpness(0.2, 1), 1),
        (lambda m: m.RandomAdjustSharpness(2, 1), 2),
    ],
)
def test_a_step_equals_torchvisions(data, make, largest):
    theirs = make(v2)(planes(NOISE)).permute(1, 2, 0)
    assert distance(one(data, make(T))["image"], theirs).max() <= largest


@pytest.mark.parametrize(
    ("make", "largest"),
    [
        (lambda m: m.RandomGamma((70, 70), p=1), 1),
        (lambda m: m.RandomBrightnessContrast((-0.1, -0.1), (0.3, 0.3), p=1), 1),
        (lambda m: m.Sharpen((0.4, 0.4), (0.7, 0.7), p=1), 1),
        (lambda m: m.Blur((5, 5), p=1), 1),
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_step_equals_albumentations(tmp_path, make, largest, dtype):
    image, unit = (NOISE, 1) if dtype == "uint8" else (NOISE / np.float32(255), 1 / 255)
    ours = one(image_dataset(tmp_path, [image]), make(T))["image"]
    # It clips floats, and we do not.
    theirs = make(A)(image=image)["image"]
    assert distance(ours.clip(0, 255 * unit), theirs).max() <= largest * unit


@pytest.mark.parametrize(("channels", "average"), [(1, 0.1), (3, 1.5)])
def test_clahe_equals_albumentations(tmp_path, channels, average):
    image = np.ascontiguousarray(textured_image(101, 150)[..., :channels])
    ours = one(image_dataset(tmp_path, [image]), T.CLAHE((3, 3), (5, 3), p=1))["image"]
    theirs = A.CLAHE((3, 3), (5, 3), p=1)(image=image)["image"]
    assert distance(ours, theirs).mean() <= average
    assert distance(image, theirs).mean() > 5


@pytest.mark.parametrize("sigma", [0.1, 0.7, 2, 5])
def test_a_blur_without_a_size_equals_pillows_away_from_the_edges(data, sigma):
    theirs = Image.fromarray(NOISE).filter(ImageFilter.GaussianBlur(sigma))
    edge = int(3 * sigma) + 1
    errors = distance(one(data, T.GaussianBlur(None, sigma))["image"], theirs)
    assert errors[edge:-edge, edge:-edge].max() <= 3


def test_solarising_takes_its_threshold_in_the_images_present_units(data):
    scale = T.ToDtype("float32", scale=True)
    ours = one(data, scale, T.RandomSolarize(0.4, 1))["image"]
    assert np.array_equal(ours, one(data, T.RandomSolarize(102, 1), scale)["image"])
    with pytest.raises(ValueError, match="from 0 to 1 at this point"):
        one(data, scale, T.RandomSolarize(128))
    with pytest.raises(ValueError, match="from 0 to 255 at this point"):
        one(data, T.RandomSolarize(0.5))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("RandomGamma", {}, {"gamma_limit": (80, 150)}),
        ("RandomBrightnessContrast", {}, {"brightness_limit": 0.1, "contrast_limit": 0.1}),
        ("Sharpen", {}, {"lightness": (0.8, 1)}),
        ("Blur", {}, {"blur_limit": 5, "p": 0.6}),
        ("CLAHE", {"tile_grid_size": (1, 1)}, {"clip_limit": 2}),
    ],
)
def test_the_defaults_draw_as_albumentations_do(picture, name, right, wrong):
    reference = A.Compose([getattr(A, name)(**right)], seed=0)
    theirs = describe_images([planes(reference(image=PICTURE)["image"]) for _ in range(800)])
    for options in (right, right | wrong):
        ours = describe_images(many(picture, [getattr(T, name)(**options)], 2000)["image"])
        assert agree(ours, theirs, blur=[2, 2, 2, 0.5, 1, 0.3, 0.3, 2, 2]) == (options is right)


@pytest.mark.parametrize(
    "make",
    [
        lambda p: T.RandomInvert(p),
        lambda p: T.RandomSolarize(9, p),
        lambda p: T.RandomPosterize(2, p),
        lambda p: T.RandomAutocontrast(p),
        lambda p: T.RandomAdjustSharpness(9, p),
    ],
)
def test_a_step_runs_with_its_probability(picture, make):
    images = many(picture, [make(0.3)], 2000)["image"]
    changed = (images != PICTURE.transpose(2, 0, 1)).any((1, 2, 3))
    assert changed.mean() == pytest.approx(0.3, abs=0.035)


def test_photometric_distortion_with_fixed_factors_is_one_of_torchvisions_results(data):
    factors = {"brightness": 1.1, "contrast": 0.7, "saturation": 1.4, "hue": 0.04}
    ranges = {name: (value, value) for name, value in factors.items()}
    reference = v2.RandomPhotometricDistort(**ranges, p=1)
    fixed = {f"{name}_factor": value for name, value in factors.items()}
    results = np.stack(
        [
            reference.transform(
                planes(NOISE), fixed | {"contrast_before": first, "channel_permutation": order}
            )
            for first in (True, False)
            for order in itertools.permutations(range(3))
        ]
    )
    nearest = set()
    for image in many(data, [T.RandomPhotometricDistort(**ranges, p=1)], 100)["image"]:
        errors = distance(image, results).mean((1, 2, 3))
        nearest.add(errors.argmin() % 6)
        assert errors.min() < 2
    assert len(nearest) == 6


def test_photometric_distortion_draws_as_torchvisions_does(picture):
    seed_references()
    reference = v2.RandomPhotometricDistort()
    theirs = describe_images([reference(planes(PICTURE)) for _ in range(800)])
    for options, is_right in [({}, True), ({"contrast": (0.8, 1.2)}, False), ({"p": 0.2}, False)]:
        ours = many(picture, [T.RandomPhotometricDistort(**options)], 2000)["image"]
        assert agree(describe_images(ours), theirs, blur=[4] * 3 + [0.5] * 4 + [4] * 2) == is_right
