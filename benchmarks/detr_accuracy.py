"""Scores a pretrained DETR on batches from dlcache and from Transformers' own image processor.

    python -m benchmarks.detr_accuracy IMAGES INSTANCES.json

It needs transformers and timm, and downloads facebook/detr-resnet-50. It exits with 1 unless the
two scores are within 0.5% of each other.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from transformers import AutoImageProcessor, AutoModelForObjectDetection

import dlcache
from dlcache import detection, presets
from dlcache.torch import DataLoader

MODEL = "facebook/detr-resnet-50"
TOLERANCE = 0.005

# An image's id, and its scores, labels and boxes in the original's pixels.
Predictions = Iterator[tuple[int, dict[str, Any]]]


def predict_stock(
    model: Any, processor: Any, coco: Any, images: Path, ids: list[int]
) -> Predictions:
    for image_id in ids:
        image = Image.open(images / coco.imgs[image_id]["file_name"]).convert("RGB")
        outputs = model(**processor(image, return_tensors="pt"))
        yield image_id, processor.post_process_object_detection(outputs, 0, [image.size[::-1]])[0]


def predict_cached(model: Any, processor: Any, data: dlcache.Dataset) -> Predictions:
    loader = DataLoader(data, transforms=presets.detr(train=False), matrix=True)
    for batch in loader:
        outputs = model(pixel_values=batch["image"], pixel_mask=batch["pixel_mask"])
        found = processor.post_process_object_detection(outputs, 0, batch["image_size"])
        yield batch["image_id"].item(), detection.to_original(loader, batch, found)[0]


def score(coco: Any, predictions: Predictions) -> float:
    results = [
        {
            "image_id": image_id,
            "category_id": label,
            "score": value,
            "bbox": [x, y, right - x, bottom - y],
        }
        for image_id, found in predictions
        for value, label, (x, y, right, bottom) in zip(
            *(found[name].tolist() for name in ("scores", "labels", "boxes")), strict=True
        )
    ]
    evaluation = COCOeval(coco, coco.loadRes(results), "bbox")
    evaluation.params.imgIds = sorted({result["image_id"] for result in results})
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return float(evaluation.stats[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detr_accuracy", description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of COCO's photos")
    parser.add_argument("labels", type=Path, help="their instances, as COCO's JSON")
    arguments = parser.parse_args()
    coco = COCO(arguments.labels)
    auto_processor: Any = AutoImageProcessor
    model, processor = (
        AutoModelForObjectDetection.from_pretrained(MODEL),
        auto_processor.from_pretrained(MODEL),
    )
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        cache = Path(folder, "coco.dlcache")
        dlcache.build(arguments.labels, cache, images=arguments.images, format="coco", quiet=True)
        data = dlcache.Dataset(cache, split=None)
        ours = score(coco, predict_cached(model, processor, data))
        ids = data.column("image_id").tolist()
    stock = score(coco, predict_stock(model, processor, coco, arguments.images, ids))
    print(f"mAP on {len(ids)} photos: {ours:.4f} from dlcache, and {stock:.4f} from the processor")
    sys.exit(abs(ours - stock) > TOLERANCE * stock)


if __name__ == "__main__":
    main()
