"""The crops, resizes and batch steps of detection recipes, against torchvision."""

import numpy as np
import pytest
import torch
from distributions import agree, many, seed_references
from scenes import labelled_sample, one, write
from torchvision import ops, tv_tensors
from torchvision.transforms import v2

import dlcache
from dlcache import presets
from dlcache import transforms as T

SAMPLE = labelled_sample(60, 90, count=3)
FIELDS = ["image", "boxes", "categories"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    samples = [SAMPLE, *(labelled_sample(50 + 11 * i, 97 - 9 * i, i) for i in range(1, 6))]
    return write(tmp_path_factory.mktemp("labelled"), samples, metadata={"flip_index": [0, 2, 1]})


def for_torchvision(sample=SAMPLE):
    image = tv_tensors.Image(sample["image"].transpose(2, 0, 1))
    return image, tv_tensors.BoundingBoxes(
        sample["boxes"], format="xyxy", canvas_size=image.shape[1:]
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.RandomShortestSize(47),
        lambda m: m.RandomShortestSize([80], 101),
        lambda m: m.RandomResize(77, 78),
        lambda m: m.ScaleJitter((70, 200), (1.3, 1.3)),
        lambda m: m.RandomZoomOut(7, (1, 1), 1),
    ],
)
def test_a_step_without_a_choice_equals_torchvisions(data, make):
    image, boxes = make(v2)(*for_torchvision())
    ours = one(data, make(T), fields=FIELDS)
    np.testing.assert_allclose(ours["image"], image.permute(1, 2, 0), atol=2)
    np.testing.assert_allclose(ours["boxes"], boxes, atol=1e-3)


def describe_boxes(size, boxes):
    return [*size, len(boxes), *np.asarray(boxes).sum(0)]


def our_boxes(data, step, count=3000):
    batch = many(data, [step, T.PadBatch(pixel_mask=False)], count, fields=FIELDS)
    parts = np.split(batch["boxes"], batch["instance_offsets"][1:-1])
    return list(map(describe_boxes, batch["image_size"], parts))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("RandomShortestSize", {"min_size": [20, 30, 50], "max_size": 60}, {"max_size": 70}),
        ("RandomResize", {"min_size": 20, "max_size": 24}, {"max_size": 25}),
        ("ScaleJitter", {"target_size": (30, 30)}, {"scale_range": (0.5, 2)}),
        ("RandomZoomOut", {"side_range": (1, 2)}, {"p": 0.65}),
        ("RandomIoUCrop", {"trials": 4}, {"min_scale": 0.6}),
        ("RandomIoUCrop", {"sampler_options": [0.1], "trials": 9}, {"sampler_options": [0.0]}),
    ],
)
def test_a_step_draws_as_torchvisions_does(data, name, right, wrong):
    seed_references()
    reference, theirs = getattr(v2, name)(**right), []
    for _ in range(400):
        image, boxes = reference(*for_torchvision())
        theirs.append(describe_boxes(image.shape[1:], boxes[ops.box_area(boxes) > 0]))
    for options in (right, right | wrong):
        ours = our_boxes(data, getattr(T, name)(**options))
        assert agree(ours, theirs, blur=0.01) == (options is right)


def test_an_iou_crop_that_nothing_can_satisfy_leaves_the_image_alone(data):
    step = T.RandomIoUCrop(0.9, 1, sampler_options=[0.99])
    assert np.array_equal(one(data, step)["image"], SAMPLE["image"])
    with pytest.raises(ValueError, match="this transform needs boxes"):
        one(data, step, fields=["image"])


def crops(data, step):
    """Returns the height, width, top and left of many crops."""
    batch = many(data, [step, T.PadBatch()], 3000, fields=["image"], matrix=True)
    return np.c_[batch["image_size"], -batch["matrix"][:, 1::-1, 2]].T


def test_detrs_crop_has_uniform_sides_at_a_uniform_place(data):
    heights, widths, tops, lefts = crops(data, T.RandomSizeCrop(40, 70))
    rng = np.random.default_rng(0)
    sides = rng.integers(40, (61, 71), (3000, 2))
    expected = np.c_[sides, rng.integers(0, np.array([61, 91]) - sides)]
    assert agree(np.c_[heights, widths, tops, lefts], expected)
    assert not agree(crops(data, T.RandomSizeCrop(40, 65)).T, expected)


def test_a_fixed_size_crop_places_both_axes_by_one_number_and_pads_the_rest(data):
    _, _, tops, lefts = crops(data, T.FixedSizeCrop((40, 50)))
    assert np.array_equal(tops, lefts // 2)
    assert agree(lefts, np.arange(3000) % 40)
    sample = one(data, T.FixedSizeCrop((70, 50), 9, mask_fill=255))
    left = int(-sample["matrix"][0, 2])
    assert np.array_equal(sample["image"][:60], SAMPLE["image"][:, left : left + 50])
    assert (sample["image"][60:] == 9).all()
    assert (sample["mask"][60:] == 255).all()


def test_a_batch_is_padded_to_its_largest_image_and_says_where(data):
    steps = [T.PadBatch(32, 5, mask_fill=255)]
    for batch, size in zip(
        dlcache.Loader(data, 3, transforms=steps), [(96, 96), (128, 96)], strict=True
    ):
        assert batch["image"].shape == (3, 3, *size)
        assert batch["pixel_mask"].dtype == bool
        for i, sample in enumerate(data.subset(batch["index"])):
            height, width = sample["mask"].shape
            margins = ((0, size[0] - height), (0, size[1] - width))
            assert batch["image_size"][i].tolist() == [height, width]
            assert np.array_equal(
                batch["mask"][i], np.pad(sample["mask"], margins, constant_values=255)
            )
            assert np.array_equal(batch["pixel_mask"][i], np.pad(np.ones((height, width)), margins))
            assert np.array_equal(
                batch["image"][i, 1], np.pad(sample["image"][..., 1], margins, constant_values=5)
            )


@pytest.mark.parametrize("name", ["xyxy", "XYWH", tv_tensors.BoundingBoxFormat.CXCYWH])
@pytest.mark.parametrize("normalize", [False, True])
def test_boxes_are_converted_last_and_by_the_size_without_padding(data, name, normalize):
    steps = [
        T.ConvertBoundingBoxFormat(name, normalize=normalize),
        T.Resize((30, 45)),
        T.PadBatch(64),
    ]
    boxes = v2.ConvertBoundingBoxFormat(name.upper() if isinstance(name, str) else name)(
        for_torchvision()[1]
    )
    expected = boxes / (torch.tensor([90, 60, 90, 60]) if normalize else 2)
    np.testing.assert_allclose(one(data, *steps)["boxes"], expected, atol=1e-4)


def test_a_size_is_drawn_for_each_batch(data):
    steps = [T.ResizeBatch([16, (8, 24), 16, 16])]
    loader = dlcache.Loader(data.subset([0, 1] * 1000), 2, transforms=steps, seed=0)
    batches = {}
    for batch in loader:
        batches.setdefault(batch["image"].shape[2:], []).append(batch)
    assert len(batches[8, 24]) / 1000 == pytest.approx(0.25, abs=0.045)
    for size, (batch, *_) in batches.items():
        expected = dlcache.Loader(data, 2, transforms=[T.Resize(size)]).peek()
        assert all(np.array_equal(batch[name], expected[name]) for name in FIELDS)


@pytest.mark.parametrize(
    "steps",
    [
        *(presets.detection(policy) for policy in ("hflip", "multiscale", "lsj", "ssd", "ssdlite")),
        presets.detr(),
        presets.rtdetr(),
        presets.rtdetr(strong=False),
    ],
)
def test_a_preset_keeps_each_box_round_its_polygon(data, steps):
    loader = dlcache.Loader(data, 2, transforms=steps, seed=0)
    batch = loader.peek()
    images, targets = dlcache.detection.to_torchvision(loader, batch)
    vertices = batch["polygons"][: batch["polygons_offsets"][1]]
    assert images[0].dtype == torch.float32
    assert len(targets[0]["boxes"]) > 0
    for instance, box in enumerate(targets[0]["boxes"]):
        own = vertices[vertices[:, 2] == instance, :2]
        np.testing.assert_allclose(box, [*own.min(0), *own.max(0)], atol=0.01)


def test_rtdetr_draws_the_sizes_of_its_configuration():
    [step] = [step for step in presets.rtdetr() if isinstance(step, T.ResizeBatch)]
    assert sorted(side for side, _ in step.sizes) == sorted([*range(480, 801, 32), 640, 640])


def test_a_map_cannot_make_a_padded_batch_disagree_with_itself(data):
    def halve(sample, rng):
        return sample | {"image": sample["image"][::2, ::2]}

    def first(function):
        return dlcache.Loader(data, 2, transforms=[T.PadBatch()], map=function).peek()

    with pytest.raises(ValueError, match="but did not update 'image_size'"):
        first(halve)
    mended = first(
        lambda sample, rng: halve(sample, rng) | {"image_size": sample["image_size"] // 2}
    )
    assert mended["image_size"][0].tolist() == [30, 45]
    with pytest.raises(ValueError, match="PadBatch has already processed"):
        first(lambda sample, rng: None)


def test_a_size_is_not_taken_for_the_flag_of_training():
    with pytest.raises(TypeError, match="train must be True or False, not 800"):
        presets.detr(800)
