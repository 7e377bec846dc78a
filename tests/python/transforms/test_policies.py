"""RandAugment's relatives and timm's recipes, against torchvision and timm."""

import collections
import inspect

import numpy as np
import pytest
from distributions import LEVEL, agree, describe_images, many, seed_references, textured_image
from PIL import Image
from samples import image_dataset
from scenes import one
from scipy import spatial, stats
from timm.data import auto_augment, create_transform
from torchvision.transforms import v2

from dlcache import presets
from dlcache import transforms as T

PICTURE = textured_image(24, 28)
LARGE = textured_image(90, 120) + np.random.default_rng(0).integers(0, 12, (90, 120, 1), "uint8")
BLUR = [2] * 3 + [0.7] * 4 + [2] * 2
PILLOW = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("picture"), [PICTURE])


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("large"), [LARGE])


def count_images(images):
    """Returns the distinct images, and how often each occurs."""
    counts = collections.Counter(image.tobytes() for image in images)
    distinct = np.frombuffer(b"".join(counts), "uint8").reshape(-1, *images.shape[1:])
    return distinct, np.array(list(counts.values()))


def run_pillow(reference, count, image=PICTURE):
    seed_references()
    given = Image.fromarray(image)
    return np.stack([np.asarray(reference(given)) for _ in range(count)]).transpose(0, 3, 1, 2)


@pytest.mark.parametrize("name", [name for name in auto_augment.NAME_TO_OP if "Rand" not in name])
@pytest.mark.parametrize(("magnitude", "interpolation"), [(3, "bilinear"), (9, "bicubic")])
def test_an_operation_gives_what_timms_does(large, name, magnitude, interpolation):
    settings = {
        "img_mean": (1, 2, 3),
        "interpolation": PILLOW[interpolation],
        "translate_const": 40,
    }
    theirs, _ = count_images(
        run_pillow(auto_augment.AugmentOp(name, 1, magnitude, settings), 10, LARGE)
    )
    step = T.TimmRandAugment(
        magnitude, 1, prob=1, ops=[name], interpolation=interpolation, fill=(1, 2, 3)
    )
    ours, _ = count_images(many(large, [step], 16)["image"])
    assert len(ours) == len(theirs)
    for image in ours.astype(int):
        errors = min((np.abs(image - other) for other in theirs), key=np.sum)
        # A centre that lies on the image's very edge may fall either way, and blurs differ there.
        assert np.quantile(errors[:, 6:-6, 6:-6], 0.995) <= 2
        assert errors.mean() < 1


def have_the_same_outcomes(ours, theirs):
    """Returns whether two samples of a policy with few results have those results equally often."""
    known, counts = count_images(theirs.reshape(len(theirs), -1))
    own, own_counts = count_images(ours.reshape(len(ours), -1))
    apart = spatial.distance.cdist(np.r_[known, own], known, "cityblock") / known.shape[1]
    # Results that differ by little more than roundings count as one.
    groups = (apart[: len(known)] < 3).argmax(1)
    table = np.zeros((2, len(known)))
    np.add.at(table[0], groups, counts)
    np.add.at(table[1], groups[apart[len(known) :].argmin(1)], own_counts)
    unmatched = own_counts[apart[len(known) :].min(1) > 4].sum() / len(ours)
    test = stats.chi2_contingency(table[:, table.sum(0) > 20])
    return unmatched < 0.015 and test.pvalue > LEVEL


def test_trivial_augment_has_torchvisions_outcomes(picture):
    theirs = run_pillow(v2.TrivialAugmentWide(4, v2.InterpolationMode.BILINEAR, 9), 2000)
    for bins in (4, 5):
        ours = many(picture, [T.TrivialAugmentWide(bins, "bilinear", 9)], 4000)["image"]
        assert have_the_same_outcomes(ours, theirs) == (bins == 4)


@pytest.mark.parametrize("policy", v2.AutoAugmentPolicy)
def test_auto_augment_has_torchvisions_outcomes(picture, policy):
    theirs = run_pillow(v2.AutoAugment(policy, v2.InterpolationMode.BILINEAR, 9), 2500)
    for other in v2.AutoAugmentPolicy:
        ours = many(picture, [T.AutoAugment(other, "bilinear", 9)], 4000)["image"]
        assert have_the_same_outcomes(ours, theirs) == (other == policy)


@pytest.mark.parametrize(
    ("policy", "wrong"),
    [("original", "originalr"), ("originalr", "original"), ("v0", "v0r"), ("v0r", "v0")],
)
def test_timms_auto_augment_has_its_outcomes(picture, policy, wrong):
    settings = {"img_mean": (128,) * 3, "interpolation": PILLOW["bicubic"]}
    theirs = run_pillow(auto_augment.auto_augment_transform(policy, settings), 4000)
    for other in (policy, wrong):
        ours = many(picture, [T.TimmAutoAugment(other, interpolation="bicubic")], 4000)["image"]
        assert have_the_same_outcomes(ours, theirs) == (other == policy)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ({}, {"color_jitter": 0.2}),
        ({"auto_augment": "rand-m9-mstd0.5-inc1"}, {"auto_augment": "rand-m9-n3-mstd0.5-inc1"}),
        ({"auto_augment": "rand-m5-n3-p0.9-mstd101"}, {"auto_augment": "rand-m5-n3-p0.9"}),
        ({"auto_augment": "rand-m14-mmax12-t3aw"}, {"auto_augment": "rand-m14-mmax12-tweights"}),
        ({"auto_augment": "rand-p1-tweights"}, {"auto_augment": "rand-p1-t3a"}),
        ({"auto_augment": "3a", "color_jitter": 0.3}, {"auto_augment": "3a", "color_jitter": None}),
        ({"train_crop_mode": "rkrr", "vflip": 0.5}, {"train_crop_mode": "rkrr"}),
        ({"train_crop_mode": "rkrc", "grayscale_prob": 0.3}, {"train_crop_mode": "rkrc"}),
    ],
)
def test_the_training_preset_draws_as_create_transform_does(large, right, wrong):
    common = {"interpolation": "random", "normalize": False}
    seed_references()
    reference, given = create_transform(32, True, **common, **right), Image.fromarray(LARGE)
    theirs = describe_images([reference(given) for _ in range(1500)])
    for options in (right, wrong):
        ours = many(large, presets.timm(32, **common, **options), 4000)["image"]
        assert agree(describe_images(ours), theirs, BLUR) == (options is right)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop_pct": 0.95, "interpolation": "bicubic", "mean": (0.5,) * 3, "std": (0.5,) * 3},
        {"crop_mode": "squash", "crop_border_pixels": 5},
        {"crop_mode": "border"},
        {"input_size": (3, 48, 70)},
        {"is_training": True, "no_aug": True},
    ],
)
def test_the_validation_preset_equals_create_transform(large, options):
    options = {"input_size": 64, "is_training": False} | options
    theirs = create_transform(**options)(Image.fromarray(LARGE)).permute(1, 2, 0)
    np.testing.assert_allclose(
        one(large, *presets.timm(**options))["image"], theirs, atol=2.01 / 255 / 0.224
    )


def test_the_preset_takes_every_argument_of_create_transform_with_its_default():
    parameters = inspect.signature(create_transform).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert presets.timm(**defaults) == presets.timm(train=False)
    assert presets.timm(**defaults | {"is_training": True}) == presets.timm()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"auto_augment": "rand-m9-x3"}, "unknown option 'x3'. Expected m, n, p"),
        ({"auto_augment": "rand-m"}, "unknown option 'm'. Expected m, n, p"),
        ({"auto_augment": "augmix-m5"}, "does not support AugMix"),
        ({"auto_augment": "v1"}, 'policy must be one of "original"'),
        ({"naflex": True}, "does not support naflex=True"),
        ({"re_prob": 0.2, "re_mode": "noise"}, "re_mode must be"),
        ({"re_prob": 0.2, "use_prefetcher": True}, "needs normalize=True"),
    ],
)
def test_the_preset_refuses_what_it_cannot_do(options, words):
    with pytest.raises(ValueError, match=words):
        presets.timm(**options)


def test_random_interpolation_is_bilinear_or_bicubic_at_even_odds(picture):
    def crops(interpolation):
        return many(picture, [T.RandomResizedCrop(50, interpolation=interpolation)], 600)["image"]

    chosen = [(crops("random") == crops(name)).all((1, 2, 3)) for name in PILLOW]
    assert (chosen[0] ^ chosen[1]).all()
    assert chosen[0].mean() == pytest.approx(0.5, abs=0.06)
    with pytest.raises(ValueError, match="does not support random interpolation"):
        T.Resize(8, "random")


@pytest.mark.parametrize("angle", [0, 20])
def test_a_bicubic_warp_equals_pillows(large, angle):
    arguments = ((angle, angle), None, (1.3, 1.3), None, v2.InterpolationMode.BICUBIC)
    theirs = run_pillow(v2.RandomAffine(*arguments), 1, LARGE)
    ours = many(large, [T.RandomAffine(*arguments)], 1)["image"]
    assert np.quantile(np.abs(ours.astype(int) - theirs), 0.999) <= 2
