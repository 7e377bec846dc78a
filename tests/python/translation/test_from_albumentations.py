"""The translations of Albumentations' steps and containers, against Albumentations."""

import albumentations as A
import cv2
import numpy as np
import pytest
from samples import image_dataset
from translating import assert_same_draws, difference, native, ours, state_of

import dlcache
from dlcache._translation import open_container, translate

LABELLED = state_of("numpy", kinds=("mask", "boxes", "keypoints"))


@pytest.mark.parametrize(
    ("step", "largest"),
    [
        (A.Resize(20, 31), 1),
        (A.Resize(70, 21, cv2.INTER_CUBIC), 2),
        (A.Resize(20, 31, cv2.INTER_LINEAR_EXACT), 1),
        (A.Resize(19, 27, cv2.INTER_NEAREST), 0),
        (A.Resize(19, 27, cv2.INTER_NEAREST_EXACT), 0),
        (A.SmallestMaxSize(20), 1),
        (A.SmallestMaxSize(max_size_hw=(20, 50)), 1),
        (A.LongestMaxSize(31), 1),
        (A.LongestMaxSize([90, 90]), 1),
        (A.CenterCrop(50, 31, pad_if_needed=True, fill=7), 0),
        (A.RandomCrop(50, 65, True, "top_left", cv2.BORDER_REFLECT), 0),
        (A.Pad((1, 2, 3, 4), (9, 80, 200)), 0),
        (A.Pad((3, 2), border_mode=cv2.BORDER_REPLICATE), 0),
        (A.PadIfNeeded(50, 65, fill=114), 0),
        (A.PadIfNeeded(200, 20, border_mode=cv2.BORDER_REFLECT_101), 0),
        (A.PadIfNeeded(None, None, 16, 16, "top_left"), 0),
        (A.HorizontalFlip(1), 0),
        (A.VerticalFlip(1), 0),
        (A.Transpose(1), 0),
        (A.NoOp(), 0),
        (A.InvertImg(0), 0),
        (A.InvertImg(1), 0),
        (A.RandomBrightnessContrast((-0.1, -0.1), (0.6, 0.6), p=1), 1),
        (A.RandomGamma((70, 70), p=1), 1),
        (A.ColorJitter((1.3, 1.3), 0, 0, 0, p=1), 1),
        (A.ColorJitter(0, (0.6, 0.6), 0, 0, p=1), 2),
        (A.ColorJitter(0, 0, (1.4, 1.4), 0, p=1), 2),
        (A.Equalize(p=1), 0),
        (A.ColorJitter(0, 0, 0, (0.105, 0.105), p=1), 7),
        (A.ToGray(p=1), 1),
        (A.ToGray(1, p=1), 1),
        (A.Solarize((0.4, 0.4), p=1), 0),
        (A.Posterize(3, p=1), 0),
        (A.Sharpen((0.4, 0.4), (0.7, 0.7), p=1), 1),
        (A.Blur((5, 5), p=1), 1),
        (A.GaussianBlur((5, 5), (2, 2), p=1), 1),
        (A.GaussianBlur(0, (1.3, 1.3), p=1), 1),
        (A.Compose([A.Normalize(), A.ToTensorV2()]), 1e-6),
        (A.Compose([A.ToFloat(), A.Normalize(0.4, 0.2, max_pixel_value=1)]), 1e-6),
        (A.ToFloat(100), 1e-6),
        (A.Compose([A.ToFloat(), A.RandomBrightnessContrast((0.4, 0.4), 0, p=1)]), 1 / 255),
        (A.Compose([A.ToFloat(), A.Sharpen((0.5, 0.5), (1, 1), p=1)]), 1 / 255),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_fixed_step_gives_the_same_pixels(grain, step, largest):
    assert difference(grain, step, "numpy").max() <= largest


@pytest.mark.parametrize("step", [A.SmallestMaxSize(15), A.LongestMaxSize(21)])
def test_a_side_that_falls_between_two_lengths_is_rounded_alike(tmp_path, step):
    images = [np.zeros((h, w, 3), np.uint8) for h in range(2, 44, 2) for w in range(9, 60)]
    loader = dlcache.Loader(image_dataset(tmp_path, images), transforms=step)
    assert loader.steps()[0][1] == "native"
    expected = [step(image=image)["image"].shape[:2] for image in images]
    assert [batch["image"].shape[2:] for batch in loader] == expected


def test_a_central_crop_rounds_every_margin_down(grain):
    for margin in range(8):
        for size in ((45 - margin, 30), (30, 62 - margin)):
            assert difference(grain, A.CenterCrop(*size), "numpy").max() == 0


def test_other_dtypes_and_channels_give_the_same_pixels(grey, deep):
    assert difference(grey, A.Compose([A.ToRGB(), A.Normalize()]), "numpy").max() < 1e-6
    assert difference(grey, A.CLAHE((3, 3), (2, 3), p=1), "numpy").mean() < 0.1
    assert difference(deep, A.ToFloat(), "numpy").max() < 1e-6
    assert difference(deep, A.Normalize(max_pixel_value=65535), "numpy").max() < 1e-6
    assert difference(deep, A.Blur((3, 3), p=1), "numpy").max() <= 1


@pytest.mark.parametrize("interpolation", [cv2.INTER_NEAREST, cv2.INTER_LINEAR])
def test_a_rotation_gives_the_same_pixels_away_from_its_edge(waves, interpolation):
    far = difference(waves, A.Rotate((20, 20), interpolation, fill=99, p=1), "numpy") > 2
    assert far.mean() < 0.08
    assert far[:, 15:-15, 20:-20].mean() < 0.01


@pytest.mark.parametrize(
    "make",
    [
        lambda x: A.RandomResizedCrop((24, 20), (0.6 * x, 0.9), (0.5, 2)),
        lambda x: A.Compose([A.RandomCrop(int(36 * x), 30), A.Resize(20, 20)]),
        lambda x: A.Compose([A.CenterCrop(24, 24), A.RandomRotate90(x)]),
        lambda x: A.Compose([A.CenterCrop(24, 24), A.D4(x)]),
        lambda x: A.Rotate((-10, 50 * x), cv2.INTER_NEAREST, p=0.8),
        lambda x: A.RandomBrightnessContrast(0.3 * x, 0.1, p=0.9),
        lambda x: A.RandomGamma((50, 200 * x), p=0.9),
        lambda x: A.ColorJitter(0.5 * x, 0.3, 0.6, 0.1, p=0.9),
        lambda x: A.Posterize((1, 1 + int(4 * x)), p=0.9),
        lambda x: A.Blur((3, 3 + 2 * int(5 * x)), p=0.9),
        lambda x: A.GaussianBlur(0, (0.5, 4 * x), p=0.9),
        lambda x: A.GaussianBlur((3, 3 + 2 * int(5 * x)), (3, 4), p=0.9),
        lambda x: A.Sequential([A.InvertImg(1), A.HorizontalFlip()], p=0.8 * x),
        lambda x: A.OneOf([A.InvertImg(0.4 * x * x), A.ToGray(p=0.1)], p=0.8),
        lambda x: A.OneOf([A.Compose([A.InvertImg(x)], p=0.2), A.OneOf([A.ToGray()], 0.1)], p=1),
    ],
)
def test_a_random_step_has_the_same_distribution(picture, make):
    assert_same_draws(picture, make(1), "numpy", unlike=make(0.3))


def test_opening_a_choice_leaves_its_members_as_they_are():
    choice = A.OneOf([A.InvertImg(0.2), A.ToGray(p=0.1)])
    assert open_container(choice, LABELLED).kind == "choice"
    assert [member.p for member in choice] == [0.2, 0.1]


@pytest.mark.parametrize("form", ["pil", "tensor", "numpy"])
def test_steps_take_any_form(form):
    assert translate(A.HorizontalFlip(), state_of(form)).form == "numpy"
    assert translate(A.ToTensorV2(), state_of(form)).form == "tensor"


def in_format(boxes, name):
    low, high = boxes[:, :2], boxes[:, 2:]
    return {
        "pascal_voc": boxes,
        "albumentations": boxes / (64, 48, 64, 48),
        "coco": np.c_[low, high - low],
        "yolo": np.c_[(low + high) / 2, high - low] / (64, 48, 64, 48),
    }[name]


@pytest.mark.parametrize(
    ("name", "filters"),
    [
        ("pascal_voc", {}),
        ("coco", {"min_area": 30}),
        ("yolo", {"min_visibility": 0.6}),
        ("albumentations", {"min_width": 4, "min_height": 4, "max_accept_ratio": 2}),
    ],
)
def test_boxes_are_filtered_and_formatted_as_their_parameters_say(scene, name, filters):
    steps = [A.HorizontalFlip(1), A.CenterCrop(27, 35), A.Resize(54, 70), A.Pad(2, 9, 255)]
    pipeline = A.Compose(steps, A.BboxParams(name, ["categories"], **filters))
    sample = {key: np.array(scene[0][key]) for key in ("image", "mask", "categories")}
    expected = pipeline(**sample, bboxes=in_format(scene[0]["boxes"], name))
    found = ours(scene, pipeline, LABELLED)
    assert 0 < len(expected["categories"]) < (11 if filters else 12)
    np.testing.assert_array_equal(found["categories"], expected["categories"])
    np.testing.assert_allclose(found["boxes"], expected["bboxes"], atol=1e-4)
    np.testing.assert_array_equal(found["mask"][0], expected["mask"])


def test_a_flip_does_not_swap_keypoints(scene):
    pipeline = A.Compose([A.HorizontalFlip(1)], keypoint_params=A.KeypointParams("xy"))
    points = scene[0]["keypoints"][..., :2].reshape(-1, 2)
    # Albumentations numbers the centre of the first pixel 0, where a cache has 0.5.
    expected = pipeline(image=np.array(scene[0]["image"]), keypoints=points - 0.5)["keypoints"]
    found = ours(scene, pipeline, LABELLED)["keypoints"][..., :2].reshape(-1, 2)
    np.testing.assert_allclose(found, expected + 0.5, atol=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: A.Compose([A.Rotate()], A.BboxParams("coco", min_visibility=0.5)),
        lambda: A.Compose([A.RandomCrop(9, 9)] * 2, A.BboxParams("coco", min_visibility=0.5)),
        lambda: A.Compose([A.Rotate()], A.BboxParams("coco", min_width=3)),
        lambda: A.Compose([A.Rotate()], A.BboxParams("coco", check_each_transform=False)),
        lambda: A.Compose([A.Rotate()], A.BboxParams("coco"), p=0.5),
        lambda: A.Compose([A.Rotate()], keypoint_params=A.KeypointParams("yx")),
        lambda: A.Compose([A.Rotate()], additional_targets={"depth": "mask"}),
        lambda: A.Compose([A.Rotate()], save_applied_params=True),
        lambda: A.ReplayCompose([A.Rotate()]),
        lambda: A.SomeOf([A.Rotate()]),
        lambda: A.OneOf([A.OneOrOther(A.Rotate(), A.Blur())]),
    ],
)
def test_a_container_without_a_native_form_stays_closed(make):
    assert open_container(make(), LABELLED) is None


def test_parameters_for_labels_that_are_not_loaded_add_nothing():
    pipeline = A.Compose([A.Rotate()], A.BboxParams("yolo", min_visibility=0.5))
    assert native(pipeline, state_of()) == native(A.Compose([A.Rotate()]), state_of())
