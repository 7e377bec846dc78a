"""Colour, blur, noise, erasing and mixing, against OpenCV, Pillow and torchvision."""

import itertools

import cv2
import numpy as np
import pytest
import torch
from samples import image_dataset, noise
from scenes import LABELLED, labelled_sample, one, smooth_image, transformed, write
from scipy import stats
from torchvision.transforms import v2

import dlcache
from dlcache import fields
from dlcache import transforms as T

NOISE = noise(np.random.default_rng(0), (61, 83, 3))
LEVEL = 1e-3


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("noise"), [NOISE])


def torchvision(step, image=NOISE):
    return step(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def difference(ours, theirs):
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(float) - theirs)


@pytest.mark.parametrize(
    ("make", "largest"),
    [
        (lambda m: m.ColorJitter(brightness=(1.3, 1.3)), 1),
        (lambda m: m.ColorJitter(contrast=(0.6, 0.6)), 2),
        (lambda m: m.ColorJitter(saturation=(1.7, 1.7)), 2),
        (lambda m: m.ColorJitter(hue=(-0.3, -0.3)), 3),
        (lambda m: m.ColorJitter(), 0),
        (lambda m: m.Grayscale(), 1),
        (lambda m: m.Grayscale(3), 1),
        (lambda m: m.RandomGrayscale(1), 1),
        (lambda m: m.RandomEqualize(1), 0),
        (lambda m: m.GaussianBlur((7, 3), 1.5), 1),
    ],
)
@pytest.mark.parametrize("image", [NOISE, NOISE[..., :1].copy(), smooth_image(70, 90) // 2])
def test_fixed_parameters_give_torchvisions_pixels(tmp_path, make, largest, image):
    ours = one(image_dataset(tmp_path, [image]), make(T))["image"]
    assert difference(ours, torchvision(make(v2), image)).max() <= largest


def test_color_jitter_takes_its_steps_in_every_order(data):
    steps = [
        v2.ColorJitter((1.6, 1.6)),
        v2.ColorJitter(None, (0.3, 0.3)),
        v2.ColorJitter(hue=(0.3, 0.3)),
    ]
    orders = [torchvision(v2.Compose(list(order))) for order in itertools.permutations(steps)]
    samples = transformed(
        data.subset([0] * 60), [T.ColorJitter((1.6, 1.6), (0.3, 0.3), hue=(0.3, 0.3))]
    )
    gaps = np.array([[difference(s["image"], other).mean() for other in orders] for s in samples])
    # torchvision rounds down after each step.
    assert max(gaps.min(0).max(), gaps.min(1).max()) < 2
    assert gaps.max(1).min() > 4


@pytest.mark.parametrize(
    ("hue", "saturation", "value"), [(0.015, 1.7, 0.6), (-0.4, 0.3, 1.4), (0, 1, 1)]
)
def test_hsv_gains_equal_opencvs_in_floating_point(data, hue, saturation, value):
    h, s, v = cv2.split(cv2.cvtColor(NOISE.astype("f4") / 255, cv2.COLOR_RGB2HSV))
    changed = cv2.merge(
        [(h + 360 * hue) % 360, (s * saturation).clip(0, 1), (v * value).clip(0, 1)]
    )
    ours = one(data, T.RandomHSV((hue, hue), (saturation, saturation), (value, value)))["image"]
    assert difference(ours, 255 * cv2.cvtColor(changed, cv2.COLOR_HSV2RGB)).max() <= 2


@pytest.mark.parametrize(("gain", "saturation"), [(0.015, 1.7), (-0.08, 1), (0.08, 0.4), (0, 1)])
def test_a_scaled_hue_equals_opencvs_in_floating_point(data, gain, saturation):
    h, s, v = cv2.split(cv2.cvtColor(NOISE.astype("f4") / 255, cv2.COLOR_RGB2HSV))
    changed = cv2.merge([h * (1 + gain) % 360, (s * saturation).clip(0, 1), (v * 1.2).clip(0, 1)])
    step = T.RandomHSV((gain, gain), (saturation, saturation), (1.2, 1.2), scale_hue=True)
    theirs = 255 * cv2.cvtColor(changed, cv2.COLOR_HSV2RGB)
    assert difference(one(data, step)["image"], theirs).max() <= 2


@pytest.mark.parametrize("magnitude", [9, 26])
def test_rand_augment_draws_torchvisions_steps_as_often_as_it_does(tmp_path, magnitude):
    image = smooth_image(48, 64) // 2 + NOISE[:48, :64] // 16 + 90
    bilinear = v2.InterpolationMode.BILINEAR
    step = v2.RandAugment(1, magnitude, interpolation=bilinear)
    torch.manual_seed(0)
    theirs = np.unique([torchvision(step, image) for _ in range(300)], axis=0)
    data = image_dataset(tmp_path, [image]).subset([0] * 700)
    ours = [s["image"] for s in transformed(data, [T.RandAugment(1, magnitude, 31, bilinear)])]
    ours, counts = np.unique(ours, axis=0, return_counts=True)
    assert len(ours) == len(theirs) == 23
    # Warps differ along their edges, and sharpening on the outermost pixels.
    gaps = np.array([[np.quantile(difference(a, b), 0.88) for b in theirs] for a in ours])
    assert gaps.min(axis=0).max() <= 2
    assert gaps.min(axis=1).max() <= 2
    assert stats.chisquare(np.sort(counts), [25] * 18 + [50] * 5).pvalue > LEVEL


@pytest.mark.parametrize(
    "image", [NOISE // 3 + 9, smooth_image(70, 90), np.full((5, 5, 3), 7, "uint8")]
)
def test_equalising_a_crop_equals_opencvs(tmp_path, image):
    data = image_dataset(tmp_path, [np.pad(image, [(4, 4), (4, 4), (0, 0)])])
    ours = one(data, T.CenterCrop(image.shape[:2]), T.RandomEqualize(1, method="opencv"))["image"]
    assert np.array_equal(ours, cv2.merge([cv2.equalizeHist(c) for c in cv2.split(image)]))


def test_a_crop_after_equalising_keeps_the_whole_images_histogram(data):
    whole = one(data, T.RandomEqualize(1))["image"]
    assert np.array_equal(
        one(data, T.RandomEqualize(1), T.CenterCrop(9))["image"], whole[26:35, 37:46]
    )


@pytest.mark.parametrize("shifted", [False, True])
def test_motion_blur_is_opencvs_filter_with_a_line(tmp_path, shifted):
    image = NOISE.copy()
    image[:20, :20], image[10, 10] = 0, 252
    lengths, centres = set(), set()
    for sample in transformed(
        image_dataset(tmp_path, [image]).subset([0] * 100), [T.MotionBlur(allow_shifted=shifted)]
    ):
        line = sample["image"][13:6:-1, 13:6:-1, 0] > 0
        assert cv2.connectedComponents(line.astype("uint8"))[0] == 2
        assert difference(sample["image"], cv2.filter2D(image, -1, line / line.sum())).max() <= 1
        lengths.add(line.sum())
        centres.add(tuple(np.argwhere(line).mean(0)))
    assert lengths == ({2, 3, 4, 5, 6, 7} if shifted else {3, 5, 7})
    assert (centres == {(3, 3)}) != shifted


@pytest.mark.parametrize(("dtype", "unit"), [("uint8", 255), ("uint16", 65535), ("float32", 1)])
def test_noise_is_gaussian_in_shares_of_the_range(tmp_path, dtype, unit):
    image = np.full((200, 200, 3), unit / 2).astype(dtype)
    data = image_dataset(tmp_path, [image, image])
    first, second = (
        (s["image"] - image.astype(float)).ravel() / unit
        for s in transformed(data, [T.GaussianNoise(0.02, 0.1)])
    )
    assert stats.kstest(first, stats.norm(0.02, 0.1).cdf).statistic < 0.015
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.015


def test_a_range_of_sigma_has_a_uniform_variance(tmp_path):
    data = image_dataset(tmp_path, [np.zeros((60, 60, 3), "float32")]).subset([0] * 300)
    variances = [s["image"].var() for s in transformed(data, [T.GaussianNoise(sigma=(0, 2))])]
    assert stats.kstest(variances, stats.uniform(0, 4).cdf).pvalue > LEVEL


def test_erased_patches_have_torchvisions_distribution(tmp_path):
    def patch(image):
        erased = np.argwhere((image == (1, 2, 3)).all(2))
        return [*erased.min(0), *np.ptp(erased, 0), len(erased)] if len(erased) else [-1] * 5

    blank = np.zeros((30, 44, 3), "uint8")
    samples = transformed(
        image_dataset(tmp_path, [blank]).subset([0] * 1500), [T.RandomErasing(0.8, value=(1, 2, 3))]
    )
    ours = [patch(sample["image"]) for sample in samples]
    torch.manual_seed(0)
    theirs = [patch(torchvision(v2.RandomErasing(0.8, value=(1, 2, 3)), blank)) for _ in ours]
    assert (stats.ks_2samp(ours, theirs, method="asymp").pvalue > LEVEL).all()


@pytest.mark.parametrize(("value", "deviation"), [(0, 0), ("random", 1)])
def test_erasing_after_normalising_is_in_normalised_units(tmp_path, value, deviation):
    data = image_dataset(tmp_path, [np.zeros((200, 200, 3), "uint8")])
    steps = (
        T.ToDtype("float32", scale=True),
        T.Normalize(0.5, 0.125),
        T.RandomErasing(1, (0.3, 0.3), value=value),
    )
    image = one(data, *steps)["image"]
    assert [image[image > -4].mean(), image[image > -4].std()] == pytest.approx(
        [0, deviation], abs=0.03
    )


@pytest.fixture(scope="module")
def flats(tmp_path_factory):
    """Class i is a flat image of level 2 * i."""
    samples = [{"image": np.full((20, 30, 3), 2 * i), "label": i} for i in range(100)]
    schema = {"image": fields.Image(), "label": fields.Label()}
    return write(
        tmp_path_factory.mktemp("flats"), samples, schema, classes=list(map(str, range(100)))
    )


@pytest.mark.parametrize(
    "mix", [T.MixUp(), T.CutMix(), T.RandomChoice([T.MixUp(), T.CutMix(), T.Compose([])])]
)
def test_the_label_gives_each_class_its_share_of_the_pixels(flats, mix):
    batch = dlcache.Loader(flats, 100, transforms=[mix], seed=0).peek()
    assert (batch["label"].dtype, batch["label"].shape) == ("float32", (100, 100))
    np.testing.assert_allclose(batch["label"].sum(1), 1, atol=1e-6)
    np.testing.assert_allclose(
        batch["image"].mean((1, 2, 3)), batch["label"] @ np.arange(0, 200, 2), atol=1
    )
    assert (batch["label"].max(1) < 0.95).mean() > 0.4


@pytest.mark.parametrize("alpha", [0.3, 1, 32])
def test_mixup_shares_are_beta_and_partners_uniform(flats, alpha):
    labels = dlcache.Loader(
        flats.subset(np.tile(range(100), 20)), 2000, transforms=[T.MixUp(alpha)], seed=0
    ).peek()["label"]
    own = labels[range(2000), np.tile(range(100), 20)]
    assert stats.kstest(own, stats.beta(alpha, alpha).cdf).statistic < 0.05
    assert stats.chisquare((labels > 0).sum(0) - 20).pvalue > LEVEL


def test_cutmix_pastes_the_mask_and_instances_with_the_pixels(tmp_path):
    samples = [labelled_sample(60, 60, i) | {"mask": np.full((60, 60), i)} for i in range(5)]
    for sample in transformed(write(tmp_path, samples, LABELLED), [T.CutMix(8)]):
        images = np.stack([s["image"] for s in samples])
        assert np.array_equal(sample["image"], images[(sample["mask"], *np.indices((60, 60)))])
        for category, points in zip(sample["categories"], sample["keypoints"], strict=True):
            for x, y, _ in points[points[:, 2] > 0].astype(int):
                assert sample["mask"][y, x] == category // 100


def test_random_apply_and_random_choice_have_their_odds(flats):
    def brighter(factor):
        return T.ColorJitter((factor, factor))

    steps = [T.RandomApply([T.RandomChoice([brighter(2), brighter(3)], [1, 3])], 0.8)]
    levels = dlcache.Loader(flats.subset([1] * 2000), 2000, transforms=steps, seed=0).peek()[
        "image"
    ][:, 0, 0, 0]
    assert stats.chisquare(np.bincount(levels)[[2, 4, 6]], [400, 400, 1200]).pvalue > LEVEL


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (
            lambda: [T.ToDtype("float32"), T.Normalize(0, 1), T.RandomHSV()],
            "RandomHSV: this transform must come before Normalize",
        ),
        (lambda: [T.RandomApply([T.ToDtype("float32")])], "cannot be inside RandomApply"),
        (lambda: [T.RandomApply([T.Grayscale()])], "cannot be inside RandomApply"),
        (lambda: [T.GaussianNoise(sigma=12.75)], "Divide your values by 255"),
        (lambda: [T.GaussianBlur(4)], "odd numbers"),
        (lambda: [T.RandomHSV(0.1, scale_hue=True)], "hue"),
        (lambda: [T.RandAugment(magnitude=31)], "magnitude"),
        (lambda: [T.MixUp()], "has no class names"),
        (lambda: [T.MixUp(num_classes=2)] * 7, "more than 64 samples"),
        (lambda: [T.RandomChoice([T.MixUp()], [1, 2])], "one weight for each"),
        (lambda: [T.RandomKeypointCrop(9)], "needs keypoints"),
        (lambda: [T.RandomAffine(9, interpolation="lanczos")], "nearest, bilinear or bicubic"),
    ],
)
def test_a_list_that_cannot_work_is_refused_by_name(data, steps, message):
    with pytest.raises(ValueError, match=message):
        dlcache.Loader(data, transforms=steps())
