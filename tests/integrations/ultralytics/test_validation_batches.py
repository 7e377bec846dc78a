"""Validation batches are Ultralytics' own."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import trainers
import yolo_sets


def assert_same_batches(ours, theirs):
    assert len(ours) == len(theirs)
    for mine, stock in zip(ours, theirs, strict=True):
        assert mine.keys() == stock.keys()
        for name, value in stock.items():
            if isinstance(value, torch.Tensor):
                torch.testing.assert_close(mine[name], value, atol=0, rtol=0, msg=name)
            else:
                np.testing.assert_equal(mine[name], value)


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("detect", {}),
        ("detect", {"classes": [1], "single_cls": True, "imgsz": 160}),
        ("segment", {}),
        ("segment", {"overlap_mask": False, "mask_ratio": 2}),
        ("pose", {}),
        ("obb", {}),
    ],
)
def test_batches_are_equal(sets, task, changes, caplog):
    ours, theirs = trainers.both(task, sets(task), "val", batch=3, **changes)
    assert_same_batches(ours, theirs)
    assert ours.stats()["batches"] == len(theirs)
    assert "dlcache" not in caplog.text


def test_images_to_classify_are_equal(sets):
    ours, theirs = trainers.both("classify", sets("classify"), "val", batch=11)
    # Ultralytics shuffles them.
    (mine,), (stock,) = ours, theirs
    assert mine.keys() == stock.keys()
    for name in stock:
        in_order = [batch[name][batch["img"].sum((1, 2, 3)).argsort()] for batch in (mine, stock)]
        torch.testing.assert_close(*in_order, atol=2e-7, rtol=0)


def test_validation_stays_exact_with_a_lossy_codec(sets, monkeypatch):
    monkeypatch.setenv("DLCACHE_CODEC", "jpeg")
    assert_same_batches(*trainers.both("detect", sets("detect"), "val"))


def test_batches_are_rectangles_of_several_shapes(sets):
    loader = trainers.loader("detect", sets("detect"), True, "val", batch=3, imgsz=160)
    assert len({batch["img"].shape[2:] for batch in loader}) > 2


def test_edited_labels_and_images_and_another_batch_size_are_noticed(tmp_path):
    data = yolo_sets.write_set(tmp_path / "set", "detect", (1, 7))
    trainers.loader("detect", data, True, "val", batch=3)
    (tmp_path / "set/labels/val/2.txt").write_text("1 0.5 0.5 0.2 0.2")
    cv2.imwrite(str(tmp_path / "set/images/val/3.png"), np.full((48, 60, 3), 9, np.uint8))
    (tmp_path / "set/images/val/4.png").unlink()
    assert_same_batches(*trainers.both("detect", data, "val", batch=3))
    assert_same_batches(*trainers.both("detect", data, "val", batch=2, imgsz=160))
    assert_same_batches(*trainers.both("detect", data, "val", batch=5, imgsz=160))


@pytest.mark.parametrize(
    ("task", "name"), [("detect", "coco"), ("segment", "coco8-seg"), ("pose", "coco8-pose")]
)
def test_batches_of_real_photos_are_equal(tmp_path, task, name, monkeypatch):
    if "DLCACHE_TEST_DATA" not in os.environ:
        pytest.skip("DLCACHE_TEST_DATA names no folder of real files")
    copy = shutil.copytree(Path(os.environ["DLCACHE_TEST_DATA"], name), tmp_path / name)
    monkeypatch.chdir(copy)
    data = str(next(copy.glob("*.yaml")))
    assert_same_batches(*trainers.both(task, data, "val", imgsz=320))
