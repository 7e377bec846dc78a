"""Training batches have the form and the distributions of Ultralytics'."""

import json
from copy import copy
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import trainers
import yolo_sets
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils import ops

from dlcache.integrations.ultralytics import DetectionTrainer, _targets

SAMPLES = 480
BOLD = {"degrees": 25, "shear": 8, "mixup": 0.3, "flipud": 0.4, "mosaic": 0.6, "scale": 0.3}
PLAIN_COLOURS = {"hsv_h": 0, "hsv_s": 0, "hsv_v": 0}


def measures(batch):
    found = yolo_sets.pixel_measures(batch["img"])
    if "bboxes" not in batch:
        return found | {"class": batch["cls"]}
    found |= yolo_sets.box_measures(batch["bboxes"], batch["batch_idx"], len(batch["img"]))
    if "keypoints" in batch:
        points = batch["keypoints"]
        found |= {f"point {k}, {axis}": points[:, k, axis] for k in (0, 2) for axis in range(3)}
    if "masks" in batch:
        found["mask"] = (batch["masks"] > 0).float().mean((1, 2))
    return found


def form(batch):
    def describe(value):
        if not isinstance(value, torch.Tensor):
            return type(value), len(value), np.shape(value[0])
        return value.shape[1:], value.dtype

    # The dtype of masks depends on whether an image has no instances.
    return {name: describe(v.float() if name == "masks" else v) for name, v in batch.items()}


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("detect", {}),
        ("detect", BOLD),
        ("segment", {"mask_ratio": 1, "imgsz": 128, "degrees": 30}),
        ("pose", {"flipud": 0.3}),
        ("obb", {"degrees": 20, "shear": 5}),
        ("pose", {"perspective": 0.008, "degrees": 20}),
        ("obb", {"cutmix": 1, "copy_paste": 0.6, "mosaic": 0.3}),
        ("classify", {}),
        ("classify", {"auto_augment": None, "flipud": 0.5}),
    ],
)
def test_forms_and_distributions_agree(sets, task, changes, caplog):
    ours, theirs = trainers.both(task, sets(task), **changes)
    assert len(ours) == len(theirs)
    assert form(next(iter(ours))) == form(next(iter(theirs)))
    yolo_sets.assert_alike(*(yolo_sets.gather(one, measures, SAMPLES) for one in (ours, theirs)))
    assert ours.stats()["batches"] > SAMPLES / 8
    assert "dlcache" not in caplog.text


@pytest.mark.parametrize("changes", [{"scale": 0.1}, {"hsv_v": 0.9}, {"mosaic": 0}])
def test_the_comparison_would_notice_a_wrong_setting(sets, changes):
    usual, other = (trainers.loader("detect", sets("detect"), True, **c) for c in ({}, changes))
    with pytest.raises(AssertionError):
        yolo_sets.assert_alike(
            *(yolo_sets.gather(one, measures, SAMPLES) for one in (usual, other))
        )


def painted_classes(images):
    """For each pixel, its class, or else -1."""
    colours = torch.from_numpy(yolo_sets.COLOURS).int()[:, :, None, None]
    gap, nearest = (images[:, None].int() - colours).abs().amax(2).min(1)
    return torch.where(gap < 50, nearest, -1)


@pytest.mark.parametrize("merged", [True, False])
def test_masks_cover_their_instances(sets, merged):
    changes = {"imgsz": 128, "mask_ratio": 1, "overlap_mask": merged, **PLAIN_COLOURS}
    right = cells = 0
    for batch in trainers.loader("segment", sets("segment"), True, **changes):
        painted, owners = painted_classes(batch["img"]), batch["batch_idx"].long()
        for row, (owner, label) in enumerate(zip(owners, batch["cls"], strict=True)):
            number = (owners[:row] == owner).sum() + 1
            mask = batch["masks"][owner] == number if merged else batch["masks"][row] > 0
            assert (batch["sem_masks"][owner][mask] == label).all()
            right, cells = right + (painted[owner][mask] == label).sum(), cells + mask.sum()
    assert right / cells > 0.9


@pytest.mark.parametrize("ratio", [1, 2, 4])
def test_the_masks_of_tiny_objects_are_as_large_as_ultralytics(sets, ratio):
    changes = {"scale": (0.25, 0.35), "overlap_mask": False, "mask_ratio": ratio}
    ours, theirs = (
        yolo_sets.gather(loader, lambda batch: {"": batch["masks"].sum((1, 2))}, 200)[""]
        for loader in trainers.both("segment", sets("segment"), **changes)
    )
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.12)
    assert (ours == 0).mean() == pytest.approx((theirs == 0).mean(), abs=0.06)


def test_batches_are_prepared_as_ultralytics_does_and_stay_their_holders_own(sets):
    ours, theirs = (
        trainers.trainer("segment", sets("segment"), cached) for cached in (True, False)
    )
    loader = ours.get_dataloader(ours.data["train"], 10, rank=-1)
    held = [
        [trainer.preprocess_batch(dict(batch))["img"][1:] for trainer in (ours, theirs)]
        for batch in loader
    ]
    torch.testing.assert_close(*zip(*held, strict=True), atol=0, rtol=0)


def test_labels_that_a_callback_changes_are_served(sets):
    loader = trainers.loader("detect", sets("detect"), True)
    for label in loader.dataset.labels:
        label["cls"][:] = 2
    assert {number for batch in loader for number in batch["cls"].ravel().tolist()} == {2}
    assert loader.stats()["batches"] == 6


def test_keypoints_that_a_callback_hides_stay_hidden(sets):
    loader = trainers.loader("pose", sets("pose"), True)
    for label in loader.dataset.labels:
        label["keypoints"][..., 2] = 0
    assert not any(batch["keypoints"][..., 2].any() for batch in loader)


def test_a_flip_idx_that_is_no_permutation_falls_back(sets, tmp_path, caplog):
    settings = json.loads(Path(sets("pose")).read_text()) | {"flip_idx": [1, 0, 2, 2]}
    (tmp_path / "data.yaml").write_text(json.dumps(settings))
    loader = trainers.loader("pose", str(tmp_path / "data.yaml"), True)
    next(iter(loader))
    loader.close()
    assert len(list(loader)) == 6
    assert "flip_index" in caplog.text


def test_oriented_boxes_are_the_smallest_rectangles_of_whole_outlines():
    corners = np.random.default_rng(0).uniform(0, 99, (200, 4, 2)).astype(np.float32)
    ours = _targets.oriented_boxes(corners, corners.reshape(-1, 2), np.arange(800) // 4)
    theirs = ops.xyxyxyxy2xywhr(corners)
    np.testing.assert_allclose(ours[:, 2:4].prod(1), theirs[:, 2:4].prod(1), rtol=1e-3)
    # Around a triangle, several rectangles are as small.
    single = [len(cv2.convexHull(points)) == 4 for points in corners]
    assert np.isclose(ours, theirs, atol=0.01).all(1)[single].mean() > 0.9


def test_a_batch_without_instances_has_empty_labels(sets):
    for task in ("obb", "segment", "pose"):
        loader = trainers.loader(task, sets(task), True, batch=1, mosaic=0)
        empty = [batch for batch in loader if len(batch["cls"]) == 0]
        assert empty[0]["bboxes"].shape == (0, 5 if task == "obb" else 4)


def test_without_flip_idx_poses_are_not_flipped(sets, tmp_path):
    settings = json.loads(Path(sets("pose")).read_text())
    del settings["flip_idx"]
    (tmp_path / "data.yaml").write_text(json.dumps(settings))
    still = {"mosaic": 0, "scale": 0, "translate": 0, "fliplr": 1}
    loader = trainers.loader("pose", str(tmp_path / "data.yaml"), True, batch=1, **still)
    labels = {label["im_file"]: label for label in loader.dataset.labels}
    for batch in loader:
        given = labels[batch["im_file"][0]]["keypoints"][..., 0]
        assert np.array_equal(batch["keypoints"][..., 0] > 0.5, given > 0.5)


@pytest.mark.parametrize(
    ("task", "changes", "named"),
    [
        ("detect", {"perspective": 0.02}, "perspective"),
        ("detect", {"bgr": 0.5}, "bgr"),
        ("classify", {"auto_augment": "augmix"}, "AugMix"),
    ],
)
def test_other_settings_run_the_trainers_transforms_on_cached_pixels(
    tmp_path, caplog, task, changes, named
):
    data = yolo_sets.write_set(tmp_path / "set", task, (16, 3))
    ours, theirs = trainers.both(task, data, **changes)
    expected = form(next(iter(theirs)))
    for image in (tmp_path / "set").rglob("*.png"):
        image.unlink()
    assert [form(next(iter(ours))) for _ in range(2)] == [expected] * 2
    assert ours.stats() is None
    (message,) = [record.message for record in caplog.records if record.name == "dlcache"]
    assert named in message


@pytest.mark.parametrize("channels", [1, 3])
def test_cached_pixels_are_those_that_ultralytics_decodes(sets, tmp_path, channels):
    settings = json.loads(Path(sets("detect")).read_text()) | {"channels": channels}
    (tmp_path / "data.yaml").write_text(json.dumps(settings))
    ours, theirs = trainers.both("detect", str(tmp_path / "data.yaml"))
    for index in range(5):
        np.testing.assert_equal(ours.dataset.load_image(index), theirs.dataset.load_image(index))
    assert form(next(iter(ours))) == form(next(iter(theirs)))


def test_closing_the_mosaic_takes_effect_at_once_and_may_end_a_fallback(sets):
    trainer = trainers.trainer("detect", sets("detect"), True, cutmix=0.5)
    ours = trainer.get_dataloader(trainer.data["train"], 8, rank=-1)
    ours.dataset.transforms[2].pre_transform = ours.dataset.transforms[0][-1]
    assert max(np.bincount(batch["batch_idx"].long()).max() for batch in ours) > 4
    batches = iter(ours)
    ours.dataset.close_mosaic(copy(trainer.args))
    ours.reset()
    assert max(np.bincount(batch["batch_idx"].long()).max() for batch in batches) == 4
    assert ours.stats()["batches"] == 6


def test_a_transform_that_the_user_adds_is_run(sets, caplog):
    def blacken(sample):
        return sample | {"img": sample["img"] * 0}

    loader = trainers.loader("detect", sets("detect"), True)
    loader.dataset.transforms.insert(-1, blacken)
    assert all(batch["img"].max() == 0 for batch in loader)
    assert "is not supported natively" in caplog.text


def test_a_dataset_of_the_users_own_class_is_left_alone(sets, caplog):
    class Own(YOLODataset):
        def __len__(self):
            return 8

    class Trainer(DetectionTrainer):
        def build_dataset(self, path, mode, batch):
            return Own(path, imgsz=64, data=self.data, cache=self.args.cache)

    trainer = Trainer(overrides=trainers.settings(sets("detect"), model="unused.yaml", cache="ram"))
    loader = trainer.get_dataloader(trainer.data["train"], 8, rank=-1)
    assert (len(list(loader)), loader.dataset.cache) == (1, "ram")
    assert "is not cached" in caplog.text


def test_albumentations_rare_steps_are_run_and_others_fall_back(sets, caplog):
    albumentations = pytest.importorskip("albumentations")
    rare = [albumentations.ToGray(p=0.02) for _ in range(5)]
    loader = trainers.loader("detect", sets("detect"), True, augmentations=rare)

    def greys(batch):
        return {"grey": (batch["img"] == batch["img"][:, :1]).flatten(1).all(1)}

    assert 0.05 < yolo_sets.gather(loader, greys, SAMPLES)["grey"].mean() < 0.15
    assert "dlcache" not in caplog.text
    blurs = [albumentations.Blur((3, 15), p=0.02) for _ in range(20)]
    runs = [
        [b["img"] for b in trainers.loader("detect", sets("detect"), True, augmentations=blurs)]
        for _ in range(2)
    ]
    torch.testing.assert_close(*runs)
    always = [albumentations.ToGray(p=1)]
    loader = trainers.loader("detect", sets("detect"), True, augmentations=always)
    assert yolo_sets.gather(loader, greys, 1)["grey"].all()
    assert "Albumentations' ToGray is not supported natively" in caplog.text
