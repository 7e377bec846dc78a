"""The presets against the recipes that they stand for."""

import numpy as np
import pytest
import torch
from scenes import labelled_sample, one, smooth_image, transformed, write
from torchvision.transforms import v2
from ultralytics.data import augment
from ultralytics.utils.instance import Instances

import dlcache
from dlcache import presets
from dlcache import transforms as T


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    samples = [labelled_sample(128 - 20 * i, 128, i, count=30) for i in range(3)]
    return write(tmp_path_factory.mktemp("labelled"), samples, metadata={"flip_index": [0, 2, 1]})


def for_ultralytics(sample):
    boxes, keypoints = sample["boxes"].copy(), sample["keypoints"].copy()
    instances = Instances(boxes, np.zeros((0, 1000, 2), "f4"), keypoints, "xyxy", normalized=False)
    return {"img": sample["image"], "cls": sample["categories"], "instances": instances}


@pytest.mark.parametrize("seed", range(8))
def test_yolos_warp_keeps_the_instances_that_ultralytics_keeps(data, monkeypatch, seed):
    fields = ["image", "boxes", "categories", "keypoints"]
    steps = presets.yolo(
        128, mosaic=0, degrees=20, translate=0.3, hsv_h=0, hsv_s=0, hsv_v=0, fliplr=0
    )
    ours = one(data, *steps, seed=seed, fields=fields)
    reference = augment.RandomPerspective()
    drawn = ours["matrix"], np.sqrt(np.linalg.det(ours["matrix"]))
    monkeypatch.setattr(reference, "_compute_affine_matrix", lambda *arguments: drawn)
    theirs = reference(for_ultralytics(data[0]))
    assert ours["categories"].tolist() == theirs["cls"].tolist()
    np.testing.assert_allclose(ours["boxes"], theirs["instances"].bboxes, atol=1e-3)
    # It also moves the points that are outside to the edge.
    np.testing.assert_allclose(
        ours["keypoints"].clip(0, 128), theirs["instances"].keypoints, atol=1e-3
    )


@pytest.mark.parametrize("size", [96, 128, 201])
def test_yolos_validation_equals_ultralytics_letterbox(data, size):
    for given, ours in zip(data, transformed(data, presets.yolo(size, train=False)), strict=True):
        theirs = augment.LetterBox((size, size))(for_ultralytics(given))
        assert np.abs(ours["image"].astype(int) - theirs["img"]).max() <= 2
        # It scales labels by the ratio before the size is rounded, and we by the size itself.
        np.testing.assert_allclose(ours["boxes"], theirs["instances"].bboxes, atol=0.5)


def test_closing_the_mosaic_between_epochs_takes_effect_at_once(data):
    def sources(loader):
        [batch] = loader
        parts = np.split(batch["categories"] // 100, batch["instance_offsets"][1:-1])
        return [set(part.tolist()) for part in parts]

    loader = dlcache.Loader(data, 3, transforms=presets.yolo(128), seed=0)
    assert sources(loader) != [{0}, {1}, {2}]
    loader.set_transforms(presets.yolo(128, mosaic=0))
    assert sources(loader) == [{0}, {1}, {2}]


def test_imagenets_validation_equals_torchvisions(tmp_path):
    image = smooth_image(300, 411)
    steps = [v2.Resize(256), v2.CenterCrop(224), v2.ToDtype(torch.float32, scale=True)]
    steps.append(v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
    theirs = v2.Compose(steps)(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0)
    ours = one(write(tmp_path, [{"image": image}]), *presets.imagenet(train=False))["image"]
    np.testing.assert_allclose(ours, theirs, atol=2.01 / 255 / 0.224)


def test_deeplabcut_crops_for_training_and_pads_for_validation(data):
    for sample in transformed(data, presets.deeplabcut(112, hist_eq=True)):
        assert (sample["image"].shape, sample["image"].dtype) == ((112, 112, 3), "float32")
    sample = one(data.subset([1]), *presets.deeplabcut(train=False))
    assert sample["image"].shape == (128, 128, 3)
    assert np.array_equal(sample["keypoints"], data[1]["keypoints"])


@pytest.mark.parametrize("preset", [presets.imagenet, presets.yolo, presets.deeplabcut])
@pytest.mark.parametrize("train", [True, False])
def test_a_preset_is_a_plain_list_of_values(preset, train):
    steps = preset(train=train)
    assert type(steps) is list
    assert all(isinstance(step, T.Transform) for step in steps)
    assert steps == preset(train=train)
