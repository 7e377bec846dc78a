"""Batches as detectors take them, and predictions mapped back to the original files."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.models import detection as models
from torchvision.models.detection.anchor_utils import AnchorGenerator

import dlcache
from dlcache import presets
from dlcache import transforms as T
from dlcache.detection import to_original, to_torchvision, to_transformers
from dlcache.torch import DataLoader

SIZES = [(300, 400), (500, 280), (333, 333)]
CATEGORY_IDS = [3, 17]


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    """Each photo has two rectangles, with a point at each one's first corner, and then a crowd."""
    folder = tmp_path_factory.mktemp("coco")
    images, annotations = [], []
    for i, (height, width) in enumerate(SIZES):
        Image.new("RGB", (width, height), (40 * i, 90, 200)).save(folder / f"{i}.png")
        images.append({"id": 70 + i, "file_name": f"{i}.png", "height": height, "width": width})
        for k, (x, y, w, h) in enumerate(
            [(20 + i, 30, 100, 150), (140, 100 + i, 120, 90), (5, 5, 60, 70)]
        ):
            annotations.append({
                "id": len(annotations) + 1, "image_id": 70 + i, "category_id": CATEGORY_IDS[k % 2],
                "bbox": [x, y, w, h], "area": w * h, "iscrowd": int(k == 2), "keypoints": [x, y, 2],
                "segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]],
            })  # fmt: skip
    categories = [{"id": number, "name": f"thing {number}"} for number in CATEGORY_IDS]
    path = folder / "instances_train.json"
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return COCO(path), path


@pytest.fixture(scope="module")
def data(coco, tmp_path_factory):
    path = tmp_path_factory.mktemp("cache") / "coco.dlcache"
    dlcache.build(coco[1].parent, path, long_side=128, quiet=True)
    return dlcache.Dataset(path)


def loaded(data, steps, **options):
    loader = DataLoader(data, 3, transforms=steps, seed=0, matrix=True, **options)
    return loader, loader.peek()


def original_boxes(coco, sample):
    boxes = torch.tensor([item["bbox"] for item in coco[0].imgToAnns[70 + sample][:2]]).float()
    return torch.cat([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], 1)


STEPS = [
    presets.detr(False, sizes=[100], max_size=160, multiple=32),
    presets.rtdetr(96, False),
    [
        T.LetterBox(90),
        T.RandomHorizontalFlip(1, flip_index=()),
        T.RandomRotate90([1]),
        T.PadInstances(4),
    ],
    [T.ConvertBoundingBoxFormat("xywh"), T.RandomZoomOut(p=1), T.PadBatch()],
]


@pytest.mark.parametrize("steps", STEPS)
def test_perfect_predictions_come_back_as_the_original_labels(coco, data, steps):
    loader, batch = loaded(data, [T.RenderPolygons(), *steps])
    _, targets = to_torchvision(loader, batch)
    for sample, result in enumerate(to_original(loader, batch, targets)):
        expected = original_boxes(coco, sample)
        np.testing.assert_allclose(result["boxes"], expected, atol=0.01)
        np.testing.assert_allclose(result["keypoints"][:, 0, :2], expected[:, :2], atol=0.01)
        assert result["labels"].tolist() == [1, 2]
        for mask, item in zip(
            result["masks"].numpy(), coco[0].imgToAnns[70 + sample], strict=False
        ):
            truth = coco[0].annToMask(item)
            assert (mask & truth).sum() / (mask | truth).sum() > 0.88


def test_detrs_own_boxes_score_a_full_map_through_pycocotools(coco, data):
    loader, batch = loaded(data, STEPS[0])
    labels = to_transformers(loader, batch, labels=CATEGORY_IDS)["labels"]
    results = to_original(loader, batch, labels, box_format="cxcywh", normalized=True)
    rows = [
        [result["image_id"].item(), x, y, right - x, bottom - y, 1, label]
        for result in results
        for (x, y, right, bottom), label in zip(
            result["boxes"].tolist(), result["class_labels"].tolist(), strict=True
        )
    ]
    evaluation = COCOeval(coco[0], coco[0].loadRes(np.array(rows)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_transformers_inputs_have_normalised_centres_and_sizes(coco, data):
    inputs = to_transformers(*loaded(data, STEPS[0]))
    assert list(inputs) == ["pixel_values", "labels", "pixel_mask"]
    for sample, (labels, (height, width)) in enumerate(zip(inputs["labels"], SIZES, strict=True)):
        boxes = original_boxes(coco, sample) / torch.tensor([width, height] * 2)
        expected = torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], 1)
        np.testing.assert_allclose(labels["boxes"], expected, atol=1e-5)
        assert labels["class_labels"].tolist() == [0, 1]
        assert labels["orig_size"].tolist() == [height, width]
        assert labels["size"].prod() == inputs["pixel_mask"][sample].sum()


def test_a_torchvision_detector_trains_on_the_targets(data):
    torch.manual_seed(0)
    backbone = torch.nn.Conv2d(3, 4, 16, 16)
    backbone.out_channels = 4
    anchors = AnchorGenerator(((32,),), ((1,),))
    model = models.RetinaNet(backbone, 3, min_size=64, max_size=96, anchor_generator=anchors)
    images, targets = to_torchvision(
        *loaded(data, presets.detection("ssd"), fields=["image", "boxes", "categories", "crowd"])
    )
    assert [target["image_id"] for target in targets] == [70, 71, 72]
    assert all(loss > 0 and loss.isfinite() for loss in model(images, targets).values())


def test_soft_masks_are_interpolated_and_are_zero_where_the_image_was_cut_off(data):
    loader, batch = loaded(data, [T.CenterCrop(64)])
    ramp = (torch.arange(64) + 0.5).expand(2, 1, 64, 64)
    masks = to_original(loader, batch, [{"masks": ramp}] * 3)[0]["masks"]
    assert masks.shape == (2, 1, 300, 400)
    expected = (torch.arange(110, 290) + 0.5) * 128 / 400 - 32
    np.testing.assert_allclose(masks[1, 0, 150, 110:290], expected, atol=1e-3)
    assert not masks[..., :100].any()


def test_no_predictions_give_none(data):
    nothing = {
        "boxes": torch.empty(0, 4),
        "masks": torch.empty(0, 1, 64, 64),
        "keypoints": torch.empty(0, 1, 3),
    }
    result = to_original(*loaded(data, [T.CenterCrop(64)]), [nothing] * 3)[0]
    assert [value.shape for value in result.values()] == [(0, 4), (0, 1, 300, 400), (0, 1, 3)]


def test_what_cannot_be_mapped_rightly_is_refused(data):
    loader, batch = loaded(data, [T.CenterCrop(64)])
    with pytest.raises(ValueError, match="Resize them first"):
        to_original(loader, batch, [{"masks": torch.ones(1, 16, 16)}] * 3)
    with pytest.raises(ValueError, match="a list of 3 dicts"):
        to_original(loader, batch, [{}])
    with pytest.raises(ValueError, match="matrix=True"):
        to_original(loader, {name: batch[name] for name in batch.keys() - {"matrix"}}, [{}] * 3)
    with pytest.raises(ValueError, match='Add "crowd" to its `fields`'):
        to_torchvision(*loaded(data, [T.CenterCrop(64)], fields=["image", "boxes", "categories"]))
    with pytest.raises(ValueError, match="mix samples"):
        to_original(*loaded(data, [T.Mosaic(64)]), [{}] * 3)
    loader.set_transforms(presets.detr(train=False))
    with pytest.raises(ValueError, match="changed this loader's box format"):
        to_torchvision(loader, batch)
    with pytest.raises(ValueError, match="does not support MultiView or clips"):
        to_transformers(*loaded(data, presets.simclr(16), fields=["image"]))
