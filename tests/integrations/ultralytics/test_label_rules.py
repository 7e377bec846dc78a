"""The perspective warp, the pastes and rectangular batches follow Ultralytics' rules."""

import numpy as np
import pytest
import trainers
import yolo_sets
from ultralytics.data import augment

import dlcache
from dlcache import transforms as T
from dlcache.integrations.ultralytics import _recipe

STILL = {"mosaic": 0, "scale": 0, "translate": 0, "fliplr": 0, "hsv_h": 0, "hsv_s": 0, "hsv_v": 0}


def native_samples(loader, steps):
    data = loader._cached[1]
    fields = [name for name in data.fields if name != "sizes"]
    return dlcache.Loader(data, transforms=steps, fields=fields, matrix=True, seed=0)


def rgb_planes(sample):
    return sample["img"][..., ::-1].transpose(2, 0, 1)


@pytest.mark.parametrize("task", ["detect", "segment"])
def test_a_perspective_warp_keeps_and_moves_the_same_boxes(sets, task):
    changes = {"perspective": 0.012, "degrees": 20, "translate": 0.5, "scale": (2, 2)}
    loader = trainers.loader(task, sets(task), True, **STILL | changes)
    warp, dropped = loader.dataset.transforms[0][-1], 0
    for ours in native_samples(loader, _recipe.translate(loader.dataset).steps):
        warp._compute_affine_matrix = lambda image, size, drawn=ours["matrix"][0]: (drawn, 2)
        sample = loader.dataset.get_image_and_label(ours["index"][0])
        dropped += len(sample["cls"]) - len(ours["boxes"])
        np.testing.assert_allclose(ours["boxes"], warp(sample)["instances"].bboxes, atol=0.01)
    assert dropped > 10


@pytest.mark.parametrize("share", [0.5, 1])
def test_copy_paste_takes_the_same_instances_and_pixels(sets, share):
    loader = trainers.loader("segment", sets("segment"), True, imgsz=128, copy_paste=share, **STILL)
    paste, changed, different = loader.dataset.transforms[0][1], 0, 0
    for ours in native_samples(loader, _recipe.translate(loader.dataset).steps[:1]):
        sample = loader.dataset.get_image_and_label(ours["index"][0])
        before, theirs = rgb_planes(sample), paste(sample)
        assert len(ours["boxes"]) == len(theirs["cls"])
        # Among equal overlaps, NumPy's choice depends on the processor.
        if share == 1 and len(ours["boxes"]):
            boxes = [
                np.sort(boxes, axis=0) for boxes in (ours["boxes"], theirs["instances"].bboxes)
            ]
            np.testing.assert_allclose(*boxes, atol=0.01)
            changed += (rgb_planes(theirs) != before).any(0).sum()
            different += (rgb_planes(theirs) != ours["image"][0]).any(0).sum()
    assert different <= 0.03 * changed


@pytest.mark.parametrize("task", ["pose", "segment"])
def test_cutmix_takes_the_same_instances_from_the_same_rectangle(sets, task):
    loader = trainers.loader(task, sets(task), True, cutmix=1, **STILL)
    dataset, cut = loader.dataset, loader.dataset.transforms[2]
    *before, step = _recipe.translate(dataset).steps[:3]
    assert isinstance(cut, augment.CutMix)
    assert isinstance(step, T.InstanceCutMix)
    plain = np.concatenate([batch["image"] for batch in native_samples(loader, before)])
    pastes = 0
    for ours in native_samples(loader, [*before, step]):
        index, image = ours["index"][0], ours["image"][0]
        rows, columns = np.nonzero((image != plain[index]).any(0))
        if len(rows) == 0:
            continue
        area = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        part = np.s_[..., area[1] : area[3], area[0] : area[2]]
        (partner,) = np.flatnonzero((plain[part] == image[part]).all((1, 2, 3)))
        cut._rand_bbox = lambda width, height, area=area: area
        cut.get_indexes = lambda partner=partner: int(partner)
        theirs = cut(cut.pre_transform(dataset.get_image_and_label(index)))["instances"]
        np.testing.assert_allclose(ours["boxes"], theirs.bboxes, atol=0.01)
        if task == "pose":
            np.testing.assert_array_equal(ours["keypoints"][..., 2], theirs.keypoints[..., 2])
        pastes += 1
    assert pastes > 5


def changes_of_boxes(loader):
    """For each image, how far the number and the area of its boxes are from its file's."""
    stored = {label["im_file"]: label["bboxes"] for label in loader.dataset.labels}

    def measure(batch):
        pairs = [
            (batch["bboxes"][batch["batch_idx"] == number].numpy(), stored[file])
            for number, file in enumerate(batch["im_file"])
        ]
        areas = np.array([[boxes[:, 2:].prod(1).sum() for boxes in pair] for pair in pairs])
        return {
            "count": [len(now) - len(before) for now, before in pairs],
            "area": np.abs(areas[:, 0] - areas[:, 1]),
        }

    return yolo_sets.gather(loader, measure, 480)


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Images that fill the output, so that only the setting under test changes a box's area."""
    return yolo_sets.write_set(tmp_path_factory.mktemp("squares"), "segment", sizes=[(64, 64)])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ({"perspective": 0.008}, {"perspective": 0.003}),
        ({"cutmix": 1}, {"cutmix": 0.2}),
        ({"copy_paste": 0.8, "copy_paste_mode": "mixup"}, {"copy_paste": 0.4}),
    ],
)
def test_draws_agree_and_a_wrong_setting_would_not(squares, right, wrong):
    ours, theirs = map(changes_of_boxes, trainers.both("detect", squares, **STILL | right))
    yolo_sets.assert_alike(ours, theirs)
    other = changes_of_boxes(trainers.loader("detect", squares, True, **STILL | right | wrong))
    with pytest.raises(AssertionError):
        yolo_sets.assert_alike(other, theirs)


def test_the_other_sample_of_a_cutmix_is_not_mixed_up(sets):
    loader = trainers.loader("detect", sets("detect"), True, mixup=1, cutmix=1, **STILL)
    mixes = [T.MixUp(32), T.InstanceCutMix(min_polygon_visibility=0.01, fit_boxes=False)]
    assert T.ComposeMixes(mixes) in _recipe.translate(loader.dataset).steps


def test_rectangular_batches_have_the_same_shapes_and_boxes(sets):
    for batch_size in (8, 5):
        changes = STILL | {"rect": True, "imgsz": 128, "batch": batch_size}
        loaders = trainers.both("detect", sets("detect"), **changes)
        shapes, gaps = set(), []
        for ours, theirs in zip(*loaders, strict=True):
            assert (ours["im_file"], ours["img"].shape) == (theirs["im_file"], theirs["img"].shape)
            np.testing.assert_array_equal(ours["rect_shape"], theirs["rect_shape"])
            np.testing.assert_allclose(ours["bboxes"], theirs["bboxes"], atol=1e-5)
            gaps += (ours["img"].float() - theirs["img"]).abs().mean((1, 2, 3)).tolist()
            shapes.add(ours["img"].shape[2:])
        assert len(shapes) > 2
        assert np.quantile(gaps, 0.7) < 0.5  # Albumentations changes a few images.
        assert loaders[0].stats() is not None


def test_pastes_between_rectangular_batches_fall_back(sets, caplog):
    changes = {"rect": True, "copy_paste": 0.5, "copy_paste_mode": "mixup"}
    assert trainers.loader("segment", sets("segment"), True, **changes).stats() is None
    assert "shapes differ because of rect=True" in caplog.text
