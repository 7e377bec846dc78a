"""What is never translated, and what is known about a step all the same."""

import functools
import inspect
import re
import subprocess
import sys
import warnings

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
from programs import ROOT
from timm.data import auto_augment, random_erasing
from timm.data import transforms as timm_steps
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2
from translating import in_form, state_of

from dlcache._translation import (
    keeps_geometry,
    known_parameters,
    library_of,
    open_container,
    translate,
)
from dlcache.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PIL, TENSOR, ARRAY = (state_of(form) for form in ("pil", "tensor", "numpy"))
FLOATS, SCALED = state_of("tensor", "float32"), state_of("tensor", "float32", scaled_bytes=True)
TO_SCALED = v2.ToDtype(torch.float32, scale=True)
MASKED, BOXED = state_of("tensor", kinds=["mask"]), state_of("tensor", kinds=["boxes"])

EXAMPLES = [
    (v1.CenterCrop, (8,), "torchvision", "forward"),
    (v2.CenterCrop, (8,), "torchvision.v2", "transform"),
    (timm_steps.RandomResizedCropAndInterpolation, (8,), "timm", "get_params"),
    (A.RandomCrop, (8, 8), "albumentations", "apply"),
    (v1.Compose, ([v1.ToTensor()],), "torchvision", "__call__"),
    (v2.Compose, ([v2.ToImage()],), "torchvision.v2", "forward"),
    (A.Compose, ([A.Blur()],), "albumentations", "preprocess"),
    (torch.nn.Sequential, (v1.CenterCrop(8),), None, "forward"),
]
each_example = pytest.mark.parametrize(("cls", "arguments", "library", "method"), EXAMPLES)


def is_native(step, state=PIL):
    return (translate(step, state) or open_container(step, state)) is not None


@each_example
def test_a_subclass_belongs_to_the_library_but_is_not_translated(cls, arguments, library, method):
    assert is_native(cls(*arguments))
    for members in ({}, {"__module__": cls.__module__}):
        step = type(cls.__name__, (cls,), members)(*arguments)
        assert not is_native(step)
        assert library_of(step) == library


@each_example
def test_an_unknown_attribute_or_a_replaced_method_is_not_translated(
    cls, arguments, library, method
):
    for name in ("strength", method):
        step = cls(*arguments)
        setattr(step, name, lambda image: image)
        assert not is_native(step)


@pytest.mark.parametrize(("cls", "arguments", "library", "method"), EXAMPLES[:-1])
def test_a_method_that_is_replaced_on_the_class_is_noticed(
    cls, arguments, library, method, monkeypatch
):
    original = getattr(cls, method)
    monkeypatch.setattr(cls, method, functools.wraps(original)(lambda *given: original(*given)))
    assert not is_native(cls(*arguments))


@pytest.mark.parametrize("register", ["register_forward_hook", "register_forward_pre_hook"])
@pytest.mark.parametrize("make", [v1.RandomInvert, v2.RandomInvert, torch.nn.Sequential])
def test_a_step_with_a_hook_is_not_translated(make, register):
    step = make()
    hook = getattr(step, register)(lambda *_: None)
    assert not is_native(step)
    assert not keeps_geometry(step)
    hook.remove()
    assert is_native(step)


def test_a_parameter_of_a_later_release_is_not_translated(monkeypatch):
    later = inspect.signature(lambda self, size, rounding="down": None)
    monkeypatch.setattr(v2.CenterCrop.__init__, "__signature__", later, raising=False)
    assert not is_native(v2.CenterCrop(8))


def test_an_attribute_that_was_set_later_counts_only_if_the_step_reads_it():
    pad, crop, policy = v2.Pad(2, 5), v2.RandomResizedCrop(8), v1.AutoAugment()
    pad.padding, pad.fill = 3, 9
    (translated,) = translate(pad, PIL).steps
    assert (translated.padding[0], translated.fill) == (3, (5,))
    crop.ratio, policy.policies = (1, 1), policy.policies[:3]
    assert not is_native(crop)
    assert not is_native(policy)


@pytest.mark.parametrize(
    ("step", "form"),
    [
        (v1.Normalize([0.5], [0.5]), "pil"),
        (v2.Normalize([0.5], [0.5]), "tensor"),
        (v1.ToTensor(), "tensor"),
        (v1.PILToTensor(), "numpy"),
        (v1.ToPILImage(), "pil"),
        (v1.ConvertImageDtype(torch.float32), "pil"),
        (v1.RandomErasing(1), "pil"),
        (v1.Resize(8), "numpy"),
        (v1.Resize(8, v1.InterpolationMode.LANCZOS), "tensor"),
        (v1.Pad(2, (1, 2, 3)), "tensor"),
        (v2.RandomResizedCrop(8), "numpy"),
        (v2.GaussianNoise(), "pil"),
        (v2.RandomIoUCrop(), "pil"),
        (v2.SanitizeBoundingBoxes(), "tensor"),
        (auto_augment.rand_augment_transform("rand-n9-p1"), "tensor"),
        (random_erasing.RandomErasing(1, device="cpu"), "pil"),
    ],
)
def test_a_step_that_fails_on_the_form_is_left_to_fail(step, form):
    with pytest.raises((TypeError, ValueError, AttributeError, NotImplementedError)):
        step(in_form(np.zeros((20, 20, 3), "uint8"), form))
    assert not is_native(step, state_of(form))


@pytest.mark.parametrize(
    ("step", "state"),
    [
        (v1.Resize(8, v1.InterpolationMode.HAMMING), PIL),
        (v1.Resize(8), state_of(channels=4)),
        (v1.Pad(-2), PIL),
        (v1.RandomCrop(8, 2, True, padding_mode="reflect"), PIL),
        (v1.RandomRotation(9, expand=True, center=(1, 1)), PIL),
        (v1.ToTensor(), state_of("pil", "uint16", 1)),
        (v1.ToPILImage("HSV"), TENSOR),
        (v1.ToPILImage(), FLOATS),
        (v1.ColorJitter(0.5), FLOATS),
        (v1.RandomErasing(value="random"), TENSOR),
        (v1.RandomChoice([v1.ToTensor()], [1, 2]), PIL),
        (v1.RandomOrder([v1.ToTensor()]), PIL),
        (v2.ToDtype(torch.float64), TENSOR),
        (v2.ToDtype(torch.float32), PIL),
        (v2.ToDtype({"others": torch.float32}), MASKED),
        (v2.ToDtype({tv_tensors.Image: torch.float32}), MASKED),
        (v2.ConvertImageDtype(), MASKED),
        (v2.Pad(2, (1, 2, 3)), MASKED),
        (v2.Pad(2, {tv_tensors.Image: 1, torch.Tensor: 2}), TENSOR),
        (v2.RandAugment(), BOXED),
        (v2.GaussianNoise(), TENSOR),
        (v2.GaussianNoise(clip=False), SCALED),
        (v2.ConvertBoundingBoxFormat("XYWHR"), BOXED),
        (v2.ElasticTransform(), TENSOR),
        (v2.MixUp(num_classes=2), FLOATS),
        (v2.CutMix(num_classes=2), FLOATS),
        (auto_augment.augment_and_mix_transform("augmix-m5"), PIL),
        (auto_augment.rand_augment_transform("rand", transforms=["TranslateX"]), PIL),
        (auto_augment.rand_augment_transform("rand", {"magnitude_std": 200}), PIL),
        (A.Resize(8, 8, cv2.INTER_AREA), ARRAY),
        (A.Resize(8, 8, area_for_downscale="image"), ARRAY),
        (A.Resize(8, 8, mask_interpolation=cv2.INTER_LINEAR), MASKED),
        (A.PadIfNeeded(position="random"), ARRAY),
        (A.PadIfNeeded(border_mode=cv2.BORDER_REFLECT), BOXED),
        (A.Rotate(border_mode=cv2.BORDER_REFLECT), ARRAY),
        (A.Rotate(rotate_method="ellipse"), BOXED),
        (A.GridDistortion(), ARRAY),
        (A.SmallestMaxSize(max_size_hw=(8, None)), ARRAY),
        (A.Normalize(normalization="min_max"), ARRAY),
        (A.Normalize(p=0.5), ARRAY),
        (A.RandomBrightnessContrast(brightness_by_max=False), ARRAY),
        (A.RandomBrightnessContrast(), FLOATS),
        (A.Equalize("pil"), ARRAY),
        (A.Solarize((0.2, 0.8)), ARRAY),
        (A.Posterize([(1, 2)] * 3), ARRAY),
        (A.MotionBlur(), ARRAY),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_without_a_native_form_is_not_translated(step, state):
    assert not is_native(step, state)


@pytest.mark.parametrize("step", [abs, lambda image: image, None, 3, [], v1.Resize, np.zeros(2)])
def test_anything_else_belongs_to_no_library(step):
    assert not is_native(step)
    assert library_of(step) is None
    assert not keeps_geometry(step)


# A value for each parameter that some constructor requires.
REQUIRED = {
    "size": (8, 8), "height": 8, "width": 8, "input_size": (8, 8), "target_size": (8, 8),
    "min_size": 8, "max_size": 9, "padding": 2, "border_size": 2, "degrees": 9, "bits": 3,
    "threshold": 0, "sharpness_factor": 2, "kernel_size": 3, "mean": [0.5], "std": [0.5],
    "dtype": torch.float32, "format": "XYWH", "quality": 50, "lambd": abs, "clamping_mode": "hard",
    "min_max_height": (8, 9), "num_samples": 2, "transformation_matrix": torch.eye(3),
    "mean_vector": torch.zeros(3),
}  # fmt: skip


@functools.cache
def exported():
    """Returns a step of each class that the libraries export and these values can make."""
    steps = [auto_augment.rand_augment_transform("rand"), auto_augment.auto_augment_transform("v0")]
    steps += [A.SmallestMaxSize(8), A.LongestMaxSize(8)]  # Each needs one of two parameters.
    for module in (v1, v2, timm_steps, random_erasing, A):
        values = REQUIRED | {"transforms": [A.Blur() if module is A else v2.Identity()]}
        for _, cls in inspect.getmembers(module, inspect.isclass):
            if not any("__call__" in vars(base) for base in cls.__mro__):
                continue
            parameters = inspect.signature(cls.__init__).parameters.values()
            needed = [p.name for p in parameters if p.default is p.empty and p.name in values]
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    steps.append(cls(**{name: values[name] for name in needed}))
            except (TypeError, ValueError, NotImplementedError, ImportError):
                continue
    return [step for step in steps if library_of(step)]


def rows_of_the_manual(library):
    """Returns the other cells of each class's row, in the table under this library's heading."""
    page = (ROOT / "docs/reference/translation.md").read_text()
    (section,) = re.findall(rf"^## {library}\n(.*?)^## ", page, re.DOTALL | re.MULTILINE | re.I)
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `")]
    return {
        name: [cell.strip() for cell in others]
        for names, *others in rows
        for name in re.findall(r"`(\w+)`", names)
    }


def test_the_manual_lists_exactly_the_classes_that_are_translated():
    states = [PIL, TENSOR, ARRAY, SCALED, MASKED, BOXED, state_of("numpy", "uint16", 5)]
    found = {"torchvision": set(), "torchvision.v2": set(), "timm": set(), "albumentations": set()}
    assert len(exported()) > 200
    for step in exported():
        if sum(is_native(step, state) for state in states):
            found[library_of(step)].add(type(step).__name__)
        else:
            assert known_parameters(step) is None, step
    rows = rows_of_the_manual("torchvision")
    native = {name for name, (place, _) in rows.items() if place == "Native"}
    assert found == {
        "torchvision": {name for name in native if hasattr(v1, name)},
        "torchvision.v2": native,
        "timm": set(rows_of_the_manual("timm")),
        "albumentations": set(rows_of_the_manual("albumentations")),
    }


def v2_examples():
    return {type(s).__name__: s for s in exported() if library_of(s) == "torchvision.v2"}


def test_the_manual_has_a_row_for_every_transform_of_torchvision_v2():
    classes = inspect.getmembers(v2, inspect.isclass)
    names = {name for name, cls in classes if issubclass(cls, v2.Transform)}
    rows = rows_of_the_manual("torchvision")
    assert set(rows) == names - {"Transform"}
    assert {place for place, _ in rows.values()} == {"Native", "Python"}
    assert set(v2_examples()) == names  # So the tests of the rows have tried every class.


def places_in_a_loader(data, steps, fields=("image",)):
    with DataLoader(data, transforms=[v2.ToImage(), *steps], fields=fields) as loader:
        return {place for _, place in loader.steps()}


def test_a_loader_runs_every_native_row_of_the_manual_natively(scene):
    for name, (place, _) in rows_of_the_manual("torchvision").items():
        if place == "Native":
            before = [TO_SCALED] if name in ("GaussianNoise", "Normalize") else []
            fields = ["image", "boxes"] if "Box" in name or "IoU" in name else ["image"]
            steps = [*before, v2_examples()[name]]
            assert places_in_a_loader(scene, steps, fields) == {"native"}, name


def test_every_condition_in_the_manual_has_a_case_that_is_not_native(grain):
    filters = v2.InterpolationMode
    hamming, bicubic = {"interpolation": filters.HAMMING}, {"interpolation": filters.BICUBIC}
    cases = [
        (v2.ClampBoundingBoxes(None), BOXED),
        (v2.ConvertBoundingBoxFormat("XYWHR"), BOXED),
        (v2.ConvertImageDtype(torch.float64), TENSOR),
        (v2.GaussianNoise(), TENSOR),
        (v2.Pad(-2), TENSOR),
        (v2.RandomAffine(9, **bicubic), TENSOR),
        (v2.RandomCrop(8, -2), TENSOR),
        (v2.RandomErasing(value="random"), TENSOR),
        (v2.RandomPerspective(**bicubic), TENSOR),
        (v2.RandomResize(8, 9, **hamming), PIL),
        (v2.RandomResizedCrop(8, **hamming), PIL),
        (v2.RandomRotation(9, **bicubic), TENSOR),
        (v2.RandomShortestSize(8, **hamming), PIL),
        (v2.Resize(8, **hamming), PIL),
        (v2.RGB(), state_of(channels=4)),
        (v2.ScaleJitter((8, 8), **hamming), PIL),
        (v2.ToDtype(torch.float64), TENSOR),
    ]
    rows = rows_of_the_manual("torchvision")
    for name, (_, note) in rows.items():
        if note.startswith("If the image is 8-bit") and name != "Grayscale":
            cases += [(v2_examples()[name], FLOATS)]
            assert is_native(v2_examples()[name], SCALED) == ("scaled" in note), name
    assert [step for step, state in cases if is_native(step, state)] == []

    # Only a loader checks these conditions.
    grey = v2.Grayscale()
    lists = [
        [v2.RandomApply([grey], p=1)],
        [v2.RandomChoice([grey])],
        [TO_SCALED, v2.Normalize([0.5], [0.5]), grey],
    ]
    assert all("python" in places_in_a_loader(grain, steps) for steps in lists)
    tried = [step for step, _ in cases] + [steps[-1] for steps in lists]
    conditional = {name for name, (_, note) in rows.items() if note.startswith("If ")}
    assert {type(step).__name__ for step in tried} == conditional


def test_a_step_that_keeps_the_geometry_leaves_labels_and_size_alone():
    image = np.random.default_rng(0).integers(0, 255, (32, 40, 3), "uint8")
    mask = image[..., 0]
    kept = [step for step in exported() if keeps_geometry(step)]
    kept = [step for step in kept if not isinstance(step, A.BaseCompose)]
    names = {type(step).__name__ for step in kept}
    assert {"JPEG", "ISONoise", "ToTensor", "MaybeToTensor", "ToTensorV2", "Normalize"} <= names
    assert not {"Lambda", "RandAugment", "Resize", "CoarseDropout", "AugMix"} & names
    for step in kept:
        if isinstance(step, v2.Transform) and type(step) is not v2.Normalize:
            sample = tv_tensors.Image(in_form(image, "tensor")), tv_tensors.Mask(mask)
            np.testing.assert_array_equal(step(*sample)[1], mask)
        elif library_of(step) == "albumentations" and type(step) not in (A.NoOp, A.ToTensorV2):
            assert not {"mask", "bboxes", "keypoints"} & step.targets.keys()


def test_a_container_keeps_the_geometry_if_all_its_members_do():
    assert keeps_geometry(v2.RandomApply([v2.JPEG(50), v1.RandomOrder([v1.ColorJitter()])]))
    assert keeps_geometry(A.OneOf([A.ISONoise(), A.Compose([A.MotionBlur()])]))
    assert not keeps_geometry(v2.RandomApply([v2.JPEG(50), v1.Compose([v1.Resize(8)])]))
    assert not keeps_geometry(v1.Compose([abs]))
    assert not keeps_geometry(A.Compose([A.ISONoise()], A.BboxParams("coco", min_area=9)))


def test_only_steps_that_do_not_clip_follow_erasing_with_noise():
    for value in (0, "random"):
        state = FLOATS.after(translate(v1.RandomErasing(value=value), FLOATS))
        assert is_native(v1.Normalize([0.5], [0.5]), state)
        assert is_native(v1.Resize(8), state) == (value == 0)


def test_no_library_is_imported_for_a_step_of_none():
    program = """
import sys
from dlcache._translation import *
state = ImageState("pil", "uint8", 3, frozenset())
assert not (translate(abs, state) or open_container(abs, state) or keeps_geometry(abs))
assert not {"torch", "torchvision", "timm", "albumentations", "cv2", "PIL"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
