"""A Python step gets masks and labels in its library's form, and they follow the pixels."""

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
from PIL import ImageOps
from samples import contents, noise
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.ops import box_convert
from torchvision.transforms import v2

import dlcache
from dlcache import fields
from dlcache import transforms as T
from dlcache.torch import DataLoader

SCHEMA = {
    "image": fields.Image(),
    "mask": fields.Mask("uint16"),
    "depth": fields.Dense(),
    "label": fields.Label(),
    "boxes": fields.Boxes(),
    "categories": fields.Label(per_instance=True),
    "area": fields.Array("float32", (None,), per_instance=True),
    "keypoints": fields.Keypoints((None, 2)),
    "polygons": fields.Polygons(),
    "caption": fields.Text(),
}
# A crop of 24 x 30 from the corner keeps the first and the last whole, and loses the second.
BOXES = np.array([[2, 3, 12, 14], [32, 26, 39, 31], [15, 4, 19, 8]], np.float32)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("scenes")
    with dlcache.Writer(path, SCHEMA) as out:
        for count in (0, 3, 1, 2):
            boxes = BOXES[:count]
            corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
            points = boxes.reshape(-1, 2, 2) + np.array([[1], [-1]])
            sample = {
                "image": noise(rng, (32, 40, 3)),
                "mask": noise(rng, (32, 40), "uint16"),
                "depth": noise(rng, (32, 40, 1), "float32"),
                "label": count,
                "boxes": boxes,
                "categories": 7 + np.arange(count),
                "area": np.prod(boxes[:, 2:] - boxes[:, :2], axis=1),
                "keypoints": np.concatenate([points, np.full((count, 2, 1), 2)], axis=2),
                "polygons": np.c_[corners, np.arange(4 * count) // 4, np.zeros(4 * count)],
                "caption": f"{count} things",
            }
            out.add(sample)
    return dlcache.Dataset(path)


class Corner(v2.Transform):
    def transform(self, value, _):
        return v2.functional.crop(value, 1, 2, 24, 30)


class OwnFilter(v2.SanitizeBoundingBoxes):
    pass


class OwnCrop(A.Crop):
    pass


def corner_of_pair(image, target=None):
    assert isinstance(target["boxes"], tv_tensors.BoundingBoxes)
    assert target["boxes"].canvas_size == (32, 40)
    assert isinstance(target["mask"], tv_tensors.Mask)
    return Corner()(image, target)


def assert_same(found, expected):
    assert list(found) == list(expected)
    assert found.pop("caption") == expected.pop("caption")
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "step", [Corner(), corner_of_pair, OwnCrop(2, 1, 32, 25), [Corner(), OwnFilter()]]
)
def test_every_field_follows_a_crop_in_python_as_it_follows_a_native_one(scenes, step):
    last = [T.RandomHorizontalFlip(1, flip_index=(1, 0))]
    steps = step if isinstance(step, list) else [step]
    loader = DataLoader(scenes, 4, transforms=steps + last)
    assert loader.steps()[0][1] == "python"
    native = [T.Pad((6, 6, 0, 0)), T.CenterCrop((24, 30))]
    expected = DataLoader(scenes, 4, transforms=native + last).peek()
    assert expected["categories"].tolist() == [7, 9, 7, 7]
    assert_same(loader.peek(), expected)


@pytest.mark.parametrize("form", ["yolo", "coco"])
def test_a_compose_with_a_python_step_gives_boxes_in_its_own_format(scenes, form):
    steps = A.Compose([A.HorizontalFlip(1), OwnCrop(2, 1, 32, 25)], A.BboxParams(form))
    boxes = DataLoader(scenes[1:2], transforms=steps, fields=["image", "boxes"]).peek()["boxes"]
    sizes = BOXES[:, 2:] - BOXES[:, :2]
    given = np.c_[BOXES[:, :2], sizes]
    if form == "yolo":
        given = np.c_[BOXES[:, :2] + sizes / 2, sizes] / [40, 32, 40, 32]
    expected = steps(image=scenes[1]["image"], bboxes=given)["bboxes"]
    np.testing.assert_allclose(boxes, expected, atol=1e-4)


def test_a_filter_that_knows_only_boxes_and_labels_drops_an_instance_from_every_field(scenes):
    found = DataLoader(scenes, 4, transforms=OwnFilter(min_size=5)).peek()
    expected = DataLoader(scenes, 4, transforms=T.SanitizeBoundingBoxes(5)).peek()
    assert expected["categories"].tolist() == [7, 8, 7, 7, 8]
    assert_same(found, expected)


@pytest.mark.filterwarnings("ignore:Using lambda")
def test_a_step_that_moves_no_pixels_needs_no_labels(scenes):
    expected = contents(DataLoader(scenes, 4, transforms=T.RandomInvert(1)))
    for step in (
        v2.Lambda(lambda x: 255 - x, tv_tensors.Image),
        A.Lambda(image=lambda x, **_: 255 - x),
    ):
        assert contents(DataLoader(scenes, 4, transforms=step)) == expected
    batch = DataLoader(scenes, 4, transforms=v2.GaussianNoise(0.1, 0), matrix=True).peek()
    assert torch.equal(batch["matrix"], torch.eye(3).expand(4, 3, 3))


def test_a_step_with_two_parameters_may_change_the_label(scenes):
    def step(image, target):
        return image, {"label": target["label"] + 1}

    batch = DataLoader(scenes, 4, transforms=step, fields=["image", "label"]).peek()
    assert batch["label"].tolist() == [1, 4, 2, 3]


def test_a_mask_that_a_step_casts_to_int64_stays_so(scenes):
    step = v2.Lambda(lambda mask: mask.long(), tv_tensors.Mask)
    batch = DataLoader(scenes, 4, transforms=step, fields=["image", "mask"]).peek()
    assert batch["mask"].dtype == torch.int64
    np.testing.assert_array_equal(batch["mask"], [sample["mask"] for sample in scenes])


class OwnFlip(v1.RandomHorizontalFlip):
    pass


@pytest.mark.parametrize("step", [ImageOps.mirror, OwnFlip(), v1.Lambda(ImageOps.mirror)])
@pytest.mark.parametrize("other", ["mask", "boxes", "depth"])
def test_a_step_that_could_leave_the_labels_behind_is_refused(scenes, step, other):
    with pytest.raises(ValueError, match=f"'{other}' would no longer line up"):
        DataLoader(scenes, 4, transforms=step, fields=["image", other])


class OwnPad(A.PadIfNeeded):
    pass


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (v2.Lambda(lambda x: x[:, :9], tv_tensors.Image), "must resize all images and masks"),
        (v2.Lambda(lambda x: x - 0.5, tv_tensors.Mask), "cannot hold"),
        (lambda image, target: image, "must return both"),
        (lambda x, y: v2.ConvertBoundingBoxFormat("XYWH")(x, y), "needs XYXY"),
        (lambda x, y: (x, y | {"boxes": box_convert(y["boxes"], "xyxy", "xywh")}), "needs XYXY"),
        ([v2.ConvertBoundingBoxFormat("CXCYWH"), corner_of_pair], "Move it before that change"),
        ([OwnCrop(2, 1, 32, 25), T.PadInstances(4, keep_lost=True)], "cannot keep their rows"),
        (lambda x, y: (x, y | {"boxes": y["boxes"] * np.nan}), "NaN or infinite"),
        (lambda x, y: (x, y | {"labels": y["labels"][:0]}), "instances"),
        (OwnPad(96, 120, border_mode=cv2.BORDER_REFLECT_101), "duplicated or split labels"),
    ],
)
def test_labels_that_a_step_has_spoilt_are_an_error(scenes, step, words):
    with pytest.raises((dlcache.Error, TypeError, ValueError), match=words):
        list(DataLoader(scenes, 4, transforms=step))
