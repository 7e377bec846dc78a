"""The translations of what timm's `create_transform` makes, against timm."""

import numpy as np
import pytest
import torch
from timm.data import auto_augment, create_transform
from timm.data import transforms as timm_steps
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import Compose
from translating import assert_same_draws, difference, in_form, native, ours, state_of

from dlcache._translation import translate

LEVEL = 1 / 255 / 0.224


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interpolation": "bicubic", "crop_pct": 0.9, "crop_border_pixels": 3},
        {"interpolation": "nearest", "crop_mode": "squash"},
        {"crop_mode": "border", "crop_pct": 1.0},
        {"input_size": (3, 20, 31)},
        {"is_training": True, "no_aug": True},
    ],
)
def test_a_fixed_recipe_gives_the_same_pixels(grain, options):
    recipe = create_transform(**{"input_size": 24, **options})
    assert difference(grain, recipe, "pil").max() <= 3 * LEVEL


@pytest.mark.parametrize(
    ("step", "form"),
    [
        (timm_steps.CenterCropOrPad((50, 31), (9, 80, 200)), "pil"),
        (timm_steps.CenterCropOrPad((20, 69), padding_mode="reflect"), "tensor"),
        (timm_steps.TrimBorder(4), "tensor"),
        (timm_steps.MaybeToTensor(), "tensor"),
        (timm_steps.MaybePILToTensor(), "pil"),
        (timm_steps.ToTensor(torch.float16), "pil"),
    ],
)
def test_a_fixed_step_gives_the_same_pixels(grain, step, form):
    assert difference(grain, step, form).max() == 0


def test_to_numpy_puts_the_channels_first(grain):
    step = timm_steps.ToNumpy()
    expected = step(in_form(grain[0]["image"], "pil"))
    np.testing.assert_array_equal(ours(grain, step, state_of())["image"][0], expected)
    assert translate(step, state_of()).form == "tensor"


@pytest.mark.parametrize(
    ("options", "other"),
    [
        ({"interpolation": "random", "scale": (0.5, 1)}, {"scale": (0.1, 0.3)}),
        ({"train_crop_mode": "rkrc", "scale": (1, 4), "hflip": 0}, {"scale": (0.3, 1)}),
        ({"train_crop_mode": "rkrr", "scale": (1, 4), "vflip": 0.5}, {"scale": (0.3, 1)}),
        ({"auto_augment": "rand-m9-mstd0.5-inc1-p0.9"}, {"auto_augment": "rand-m9-p0.2"}),
        ({"auto_augment": "rand-m14-n3-mmax15-mstd101"}, {"auto_augment": "rand-m14-n6-inc1"}),
        ({"auto_augment": "rand-m7-p1-tweights"}, {"auto_augment": "rand-m7-p1"}),
        ({"auto_augment": "original-mstd0.5"}, {"auto_augment": "3a"}),
        ({"auto_augment": "v0r", "interpolation": "bicubic"}, {"auto_augment": "3a"}),
        ({"auto_augment": "3a", "gaussian_blur_prob": 0.3}, {"auto_augment": "v0"}),
        ({"re_prob": 0.8, "re_mode": "pixel", "re_count": 3}, {"re_mode": "const"}),
        ({"re_prob": 0.8, "re_mode": "rand"}, {"re_mode": "const"}),
    ],
)
def test_a_training_recipe_has_the_same_distribution(picture, options, other):
    usual = {"input_size": 32, "is_training": True, "scale": (0.8, 1), "color_jitter": None}
    recipe, wrong = (create_transform(**usual | options | more) for more in ({}, other))
    assert_same_draws(picture, recipe, "pil", unlike=wrong, blur=LEVEL)


def test_erasing_with_zeros_has_the_same_distribution(picture):
    def make(**options):
        erasing = RandomErasing(0.9, 0.2, 0.5, device="cpu", **options)
        return Compose([timm_steps.MaybePILToTensor(), erasing])

    assert_same_draws(picture, make(min_aspect=0.1, max_aspect=0.3), "pil", unlike=make())


@pytest.mark.parametrize("name", ["original", "originalr", "v0", "v0r", "3a"])
def test_a_policy_is_recognised_by_its_table(name):
    step = auto_augment.auto_augment_transform(name)
    assert native(step, state_of())[0][0].policy == name
    step.policy.pop()
    assert translate(step, state_of()) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda op: setattr(op, "prob", 0.1),
        lambda op: setattr(op, "magnitude_std", 2),
        lambda op: setattr(op, "aug_fn", lambda image, *_, **__: image),
        lambda op: setattr(op, "level_fn", lambda *_: (1,)),
        lambda op: setattr(op, "strength", 2),
        lambda op: op.hparams.update(translate_pct=0.3),
        lambda op: op.hparams.update(strength=2),
        lambda op: op.kwargs.update(expand=True),
    ],
)
def test_a_policy_with_a_changed_operation_is_not_translated(change):
    step = auto_augment.rand_augment_transform("rand-m9")
    assert translate(step, state_of()) is not None
    change(step.ops[3])
    assert translate(step, state_of()) is None
