"""from_torch on CocoDetection."""

import json

import pytest
import torch
from torch.utils.data import Subset
from torch_loaders import LEVEL, as_columns, assert_same, check, converted, in_python, photo
from torchvision import transforms as v1
from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

FLOATS = v2.ToDtype(torch.float32, scale=True)


def write_coco(folder, shift=0.0):
    """Image n has n % 3 boxes."""
    images, annotations = [], []
    for number in range(8):
        image = photo(number)
        image.save(folder / f"{number}.png")
        size = {"width": image.width, "height": image.height}
        images.append({"id": 10 + number, "file_name": f"{number}.png", **size})
        for k in range(number % 3):
            x, y = 2.5 + 30 * k + shift, 4.0 + number
            outline = [[x, y, x + 20, y, x + 20, y + 25]]
            described = {"bbox": [x, y, 20.0, 25.0], "segmentation": outline, "category_id": k + 1}
            annotations.append({"id": len(annotations), "image_id": 10 + number, **described})
    (folder / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return folder, folder / "coco.json"


def wrapped(paths, *steps, **options):
    dataset = CocoDetection(*paths, transforms=v2.Compose([v2.ToImage(), *steps, FLOATS]))
    return wrap_dataset_for_transforms_v2(dataset, **options)


def with_boxes(dataset):
    return Subset(dataset, [1, 2, 4, 5, 7])


def test_an_image_transform_is_native_and_leaves_the_annotations_alone(tmp_path):
    paths, steps = write_coco(tmp_path), v1.Compose([v1.Resize(40), v1.ToTensor()])
    assert in_python(check(CocoDetection(*paths, steps), collate_fn=as_columns)) == []
    assert in_python(check(CocoDetection(*paths, v1.ToTensor(), len), collate_fn=list)) == []
    with pytest.raises(ValueError, match="short_side cannot shrink"):
        converted(CocoDetection(*paths, v1.ToTensor()), options={"short_side": 30})


def test_a_joint_transform_of_the_programs_own_may_change_the_annotations(tmp_path):
    def halve(image, target):
        for annotation in target:
            annotation["bbox"] = [number / 2 for number in annotation["bbox"]]
        return v1.ToTensor()(image.reduce(2)), target

    paths = write_coco(tmp_path)
    loader, original = converted(CocoDetection(*paths, transforms=halve), collate_fn=as_columns)
    first, second = list(loader), list(loader)
    assert_same([first, second], [list(original)] * 2)


@pytest.mark.parametrize(
    "steps",
    [
        [v2.Resize(40), v2.RandomHorizontalFlip(1)],
        [v2.CenterCrop(30), v2.SanitizeBoundingBoxes(), v2.ConvertBoundingBoxFormat("CXCYWH")],
        [v2.RandomVerticalFlip(1), v2.JPEG((90, 90)), v2.ToPureTensor()],
    ],
    ids=["resize", "crop", "python step"],
)
def test_boxes_move_natively(tmp_path, steps):
    dataset = wrapped(write_coco(tmp_path), *steps)
    dataset = dataset if isinstance(steps[0], v2.Resize) else with_boxes(dataset)
    loader = check(dataset, atol=3 * LEVEL, collate_fn=as_columns)
    assert loader.steps()[:2] == [("ToImage", "native"), (type(steps[0]).__name__, "native")]


def test_torchvisions_detection_recipe_is_native(tmp_path):
    steps = [v2.RandomPhotometricDistort(), v2.RandomZoomOut(), v2.RandomIoUCrop()]
    dataset = wrapped(write_coco(tmp_path), *steps, v2.SanitizeBoundingBoxes())
    loader, original = converted(with_boxes(dataset), 5, collate_fn=as_columns)
    assert in_python(loader) == []
    [(images, targets)], [(_, expected)] = loader, original
    for image, target, like in zip(images, targets, expected, strict=True):
        assert (list(target), target["image_id"]) == (list(like), like["image_id"])
        assert target["boxes"].canvas_size == image.shape[1:]
        assert len(target["boxes"]) == len(target["labels"]) > 0


@pytest.mark.parametrize(
    ("steps", "options", "shift", "words"),
    [
        ([v2.CenterCrop(10)], {}, 0, "need a SanitizeBoundingBoxes"),
        ([v2.Resize(40)], {"target_keys": ["boxes", "masks"]}, 0, "target_keys"),
        ([v2.Resize(40)], {}, -9, "extends outside"),
    ],
)
def test_labels_that_native_steps_would_treat_otherwise_stay_in_python(
    tmp_path, capfd, steps, options, shift, words
):
    check(wrapped(write_coco(tmp_path, shift), *steps, **options), collate_fn=as_columns)
    assert words in capfd.readouterr().err


def test_an_edited_annotation_is_noticed(tmp_path):
    for shift in (0, 3):
        check(wrapped(write_coco(tmp_path, shift)), collate_fn=as_columns)
