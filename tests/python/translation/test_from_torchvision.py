"""The translations of torchvision's steps, against the steps themselves."""

import numpy as np
import PIL.Image
import pytest
import torch
from distributions import agree, seed_references
from samples import image_dataset, noise
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2
from translating import assert_same_draws, difference, native, ours, state_of

from dlcache._translation import translate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
both_versions = pytest.mark.parametrize("m", [v1, v2], ids=["v1", "v2"])
both_forms = pytest.mark.parametrize("form", ["pil", "tensor"])
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LABELS = ("mask", "boxes", "keypoints")


@both_versions
@both_forms
@pytest.mark.parametrize(
    ("make", "largest"),
    [
        (lambda m: m.Resize(20), 3),
        (lambda m: m.Resize((70, 21), Mode.BICUBIC), 3),
        (lambda m: m.Resize(30, max_size=35, antialias=False), 3),
        (lambda m: m.Resize(19, Mode.BICUBIC, antialias=None), 3),
        (lambda m: m.Resize((19, 27), Mode.NEAREST), 0),
        (lambda m: m.Resize((19, 27), Mode.NEAREST_EXACT), 0),
        (lambda m: m.Resize(19, PIL.Image.BILINEAR), 3),
        (lambda m: m.Compose([m.Resize(8), m.Resize(40)]), 3),
        (lambda m: m.RandomResizedCrop((20, 24), (1, 1), (62 / 45, 62 / 45)), 3),
        (lambda m: m.CenterCrop((20, 31)), 0),
        (lambda m: m.CenterCrop((50, 31)), 0),
        (lambda m: m.RandomHorizontalFlip(1), 0),
        (lambda m: m.RandomVerticalFlip(1), 0),
        (lambda m: m.Pad((1, 2, 3, 4), 80), 0),
        (lambda m: m.Pad(2, 7.9), 0),
        (lambda m: m.Pad((3, 5), padding_mode="reflect"), 0),
        (lambda m: m.Pad(3, padding_mode="symmetric"), 0),
        (lambda m: m.RandomCrop((51, 66), (1, 2, 3, 4), fill=5), 0),
        (lambda m: m.RandomCrop((47, 68), (3, 1), padding_mode="edge"), 0),
        (lambda m: m.ColorJitter(brightness=(1.3, 1.3)), 1),
        (lambda m: m.ColorJitter(contrast=(0.6, 0.6)), 2),
        (lambda m: m.ColorJitter(saturation=(1.4, 1.4)), 2),
        (lambda m: m.ColorJitter(hue=(0.1, 0.1)), 6),
        (lambda m: m.Grayscale(), 1),
        (lambda m: m.Grayscale(3), 1),
        (lambda m: m.RandomGrayscale(1), 1),
        (lambda m: m.RandomInvert(1), 0),
        (lambda m: m.RandomSolarize(100, 1), 0),
        (lambda m: m.RandomPosterize(3, 1), 0),
        (lambda m: m.RandomAutocontrast(1), 1),
        (lambda m: m.RandomEqualize(1), 0),
        (lambda m: m.RandomAdjustSharpness(2, 1), 2),
        (lambda m: m.GaussianBlur((3, 7), 1.5), 1),
    ],
)
def test_a_fixed_step_gives_the_same_pixels(grain, m, form, make, largest):
    assert difference(grain, make(m), form).max() <= largest


def test_hues_are_as_near_to_pillows_as_its_own_rounding_allows(tmp_path):
    colours = image_dataset(tmp_path, [noise(np.random.default_rng(0), (45, 62, 3))])
    distance = difference(colours, v1.ColorJitter(hue=(0.1, 0.1)), "pil")
    assert distance.max() <= 15
    assert distance.mean() < 1.5


@both_versions
@both_forms
@pytest.mark.parametrize("mode", [Mode.NEAREST, Mode.BILINEAR, Mode.BICUBIC])
@pytest.mark.parametrize(
    "make",
    [
        lambda m, mode: m.RandomRotation((20, 20), mode, fill=(9, 80, 200)),
        lambda m, mode: m.RandomRotation((20, 20), mode, center=(25, 15)),
        lambda m, mode: m.RandomRotation((-35, -35), mode, expand=True),
        lambda m, mode: m.RandomAffine((10, 10), None, (1.2, 1.2), (5, 5, -8, -8), mode, 30),
        lambda m, mode: m.RandomAffine((10, 10), interpolation=mode, center=(25, 15)),
    ],
)
def test_a_fixed_warp_gives_the_same_pixels_away_from_its_edge(waves, m, form, mode, make):
    step = make(m, mode)
    if (form, mode) == ("tensor", Mode.BICUBIC):
        assert translate(step, state_of(form)) is None
        return
    far = difference(waves, step, form) > 2
    assert far.mean() < (0.01 if mode == Mode.NEAREST else 0.08)
    assert far[:, 20:-20, 26:-26].mean() < 0.01


@both_versions
@pytest.mark.parametrize(
    ("make", "form", "largest"),
    [
        (lambda m: [m.ToTensor(), m.Normalize(MEAN, STD)], "pil", 1e-6),
        (lambda m: [m.ToTensor(), m.Normalize(torch.tensor(MEAN), STD, True)], "numpy", 1e-6),
        (lambda m: [m.PILToTensor(), m.ConvertImageDtype(torch.float16)], "pil", 1e-3),
        (lambda m: [m.ToPILImage(), m.Resize(19, antialias=False)], "numpy", 3),
        (lambda m: [m.ToPILImage("RGB"), m.Grayscale(), m.ToTensor()], "tensor", 1.01 / 255),
        (lambda m: [m.ToTensor(), m.Pad(2, 0.6), m.Resize(30)], "pil", 3 / 255),
        (lambda m: [m.ToTensor(), m.ColorJitter((1.9, 1.9))], "pil", 1 / 255),
        (lambda m: [m.ToTensor(), m.RandomSolarize(0.5, 1)], "pil", 1e-6),
        (lambda m: [m.ToTensor(), m.Normalize(MEAN, STD), m.Pad(2)], "pil", 0.5 / 255 / 0.224),
        (lambda m: [m.Resize(19, Mode.LANCZOS), m.Pad(2, (9, 80, 200))], "pil", 3),
    ],
)
def test_forms_and_dtypes_follow_the_list(grain, m, make, form, largest):
    assert difference(grain, m.Compose(make(m)), form).max() <= largest


@pytest.mark.parametrize(
    ("steps", "form", "last_form"),
    [
        ([v2.ToImage(), v2.ToDtype(torch.float32, True), v2.ToPureTensor()], "pil", "tensor"),
        ([v2.ToImage(), v2.ToDtype(torch.uint8, True), v2.Identity()], "numpy", "tensor"),
        ([v2.ToDtype(torch.float32), v2.Normalize([100], [50])], "tensor", "tensor"),
        ([v2.PILToTensor(), v2.ToPILImage(), v2.RGB()], "tensor", "pil"),
        ([v2.Pad(2, {PIL.Image.Image: 7, tv_tensors.Image: 9})], "pil", "pil"),
        ([v2.ToImage(), v2.Pad(2, {PIL.Image.Image: 7, tv_tensors.Image: 9})], "pil", "tensor"),
        ([v2.Pad(2, {tv_tensors.Image: 9, "others": 3})], "pil", "pil"),
    ],
)
@pytest.mark.parametrize("data", ["grain", "grey"])
def test_steps_of_v2_alone_give_the_same_pixels(request, data, steps, form, last_form):
    assert difference(request.getfixturevalue(data), v2.Compose(steps), form).max() <= 1e-6
    assert native(v2.Compose(steps), state_of(form))[1].form == last_form


def test_to_tensor_scales_only_bytes(deep):
    assert difference(deep, v1.ToTensor(), "numpy").max() == 0
    assert difference(deep, v2.ToDtype(torch.float32, scale=True), "tensor").max() < 1e-6


@both_versions
@pytest.mark.parametrize(
    ("make", "form"),
    [
        (lambda m, x: m.RandomResizedCrop(24, (0.6 * x, 0.9), (0.5, 2)), "pil"),
        (lambda m, x: m.RandomCrop((44, 30), (1, 0, 2 + int(20 * (1 - x)), 0), True), "pil"),
        (lambda m, x: m.RandomAffine(20, (0.3 * x, 0.1), (0.8, 1.1), 10), "tensor"),
        (lambda m, x: m.RandomPerspective(0.6 * x, 0.8, Mode.NEAREST), "pil"),
        (lambda m, x: m.ColorJitter(0.5 * x, 0.3, 0.6), "pil"),
        (lambda m, x: m.RandomErasing(0.8, (0.1, 0.4 * x), (0.5, 2), (9, 80, 200)), "tensor"),
        (lambda m, x: m.RandAugment(2, int(20 * x), fill=99), "pil"),
        (lambda m, x: m.TrivialAugmentWide(31 if x == 1 else 2), "pil"),
        (lambda m, x: m.AutoAugment(m.AutoAugmentPolicy("svhn" if x == 1 else "cifar10")), "pil"),
        (lambda m, x: m.RandomApply([m.RandomInvert(1), m.RandomVerticalFlip()], 0.8 * x), "pil"),
        (lambda m, x: m.RandomChoice([m.RandomInvert(1), m.Grayscale(3)], [4 * x * x, 1]), "pil"),
        (lambda m, x: torch.nn.Sequential(m.RandomHorizontalFlip(0.9 * x)), "tensor"),
    ],
)
def test_a_random_step_has_the_same_distribution(picture, m, make, form):
    assert_same_draws(picture, make(m, 1), form, unlike=make(m, 0.3))


@pytest.mark.parametrize(
    "make",
    [
        lambda x: [v2.RandomShortestSize([20, int(40 * x)], 45), v2.CenterCrop(40)],
        lambda x: [v2.RandomResize(10, int(40 * x)), v2.CenterCrop(40)],
        lambda x: [v2.ScaleJitter((50, 30), (0.4, 1.5 * x)), v2.CenterCrop(40)],
        lambda x: [v2.RandomZoomOut(200, (1, 3 * x), 0.8), v2.Resize((24, 24))],
        lambda x: [v2.RandomPhotometricDistort((0.5, 1.2 * x), p=0.7)],
    ],
)
def test_a_random_step_of_v2_alone_has_the_same_distribution(picture, make):
    assert_same_draws(picture, v2.Compose(make(1)), "tensor", unlike=v2.Compose(make(0.5)))


@pytest.mark.parametrize(
    "step",
    [
        v2.GaussianNoise(0.05, 0.3),
        v2.RandomErasing(value="random"),
        v1.RandomErasing(value="random"),
    ],
)
def test_noise_has_the_same_distribution(picture, step):
    steps = v2.Compose([v1.ToTensor(), step, v1.Normalize(MEAN, STD)])
    assert_same_draws(picture, steps, "pil", v2.Compose(steps.transforms[::2]), blur=0.01)


def labelled(scene):
    sample = {name: torch.from_numpy(np.array(value)) for name, value in scene[0].items()}
    size = sample["mask"].shape
    return {
        "image": tv_tensors.Image(sample["image"].permute(2, 0, 1)),
        "mask": tv_tensors.Mask(sample["mask"].int()),
        "boxes": tv_tensors.BoundingBoxes(sample["boxes"], format="XYXY", canvas_size=size),
        "labels": sample["categories"],
    }


@pytest.mark.parametrize(
    "steps",
    [
        [v2.Pad(3, 77), v2.RandomHorizontalFlip(1), v2.ClampBoundingBoxes()],
        [v2.Pad(3, {tv_tensors.Image: (1, 2, 3), tv_tensors.Mask: 255})],
        [v2.CenterCrop(24), v2.SanitizeBoundingBoxes(3, 30), v2.ConvertBoundingBoxFormat("CXCYWH")],
        [
            v2.ToDtype(
                {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
            )
        ],
    ],
)
def test_labels_follow_as_in_v2(scene, steps):
    expected = v2.Compose(steps)(labelled(scene))
    found = ours(scene, v2.Compose(steps), state_of("tensor", kinds=LABELS))
    np.testing.assert_array_equal(found["image"][0], expected["image"])
    np.testing.assert_array_equal(found["mask"][0], expected["mask"])
    assert (found["mask"].dtype == torch.int64) == (expected["mask"].dtype == torch.int64)
    np.testing.assert_array_equal(found["categories"], expected["labels"])
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=1e-4)


@both_versions
def test_a_flip_moves_keypoints_and_does_not_swap_them(scene, m):
    found = ours(scene, m.RandomHorizontalFlip(1), state_of(kinds=LABELS))["keypoints"]
    np.testing.assert_allclose(found[..., 0], 64 - scene[0]["keypoints"][..., 0], atol=1e-4)


def test_the_crop_of_ssd_keeps_as_many_boxes(scene):
    def make(**options):
        crop = v2.RandomIoUCrop(0.3, 0.7, **options)
        return v2.Compose([crop, v2.SanitizeBoundingBoxes(), v2.Resize((8, 8))])

    seed_references()
    sample, step = labelled(scene), make(sampler_options=[0.0, 0.1])
    expected = [len(step(sample)["labels"]) for _ in range(200)]
    for translated in (step, make(sampler_options=[0.0, 1.0])):
        found = ours(scene, translated, state_of("tensor", kinds=LABELS), 600)
        assert agree(found["instance_offsets"].diff(), expected) == (translated is step)
