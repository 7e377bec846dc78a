"""Classifies validation batches from torch's loader and from `from_torch`, and compares.

    python -m benchmarks.agreement DATA

It takes the JPEG photos below DATA, and downloads the model from Hugging Face.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import inputs

MODEL = "hf-hub:timm/resnet18.a1_in1k"
TARGET = 0.99


def pipelines(model: Any) -> dict[str, Any]:
    """Returns the model's own validation transform, and two that scripts often have instead."""
    import timm
    import torch
    from torchvision import transforms
    from torchvision.transforms import v2

    settings = timm.data.resolve_model_data_config(model)
    levels = settings["mean"], settings["std"]
    usual = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Resize((224, 224))]
    return {
        "timm's": timm.data.create_transform(**settings),
        "torchvision's": transforms.Compose([*usual, transforms.Normalize(*levels)]),
        "v2, resizing floats": v2.Compose([*floats, v2.Normalize(*levels)]),
    }


def compare(model: Any, folder: Path, transform: Any) -> tuple[int, int, float]:
    """Returns how many predictions agree, of how many, and the inputs' largest difference."""
    import torch
    from torchvision.datasets import ImageFolder

    from dlcache.torch import from_torch

    original = torch.utils.data.DataLoader(ImageFolder(folder, transform), 32)
    agreeing, count, largest = 0, 0, 0.0
    with torch.inference_mode():
        for (theirs, _), (ours, _) in zip(original, from_torch(original), strict=True):
            agreeing += int((model(theirs).argmax(1) == model(ours).argmax(1)).sum())
            count, largest = count + len(ours), max(largest, float((theirs - ours).abs().max()))
    return agreeing, count, largest


def main() -> None:
    import timm

    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with JPEG photos anywhere below it")
    found = inputs.find_photos(parser.parse_args().data.resolve())
    if found is None:
        parser.error("there are no JPEG photos below that folder")
    model = timm.create_model(MODEL, pretrained=True).eval()
    with tempfile.TemporaryDirectory() as work:
        os.environ["DLCACHE_DIR"] = os.path.join(work, "caches")
        folder = Path(work, "photos", "all")
        folder.mkdir(parents=True)
        for number, file in enumerate(inputs.files_below(found, inputs.JPEG)):
            (folder / f"{number}.jpg").symlink_to(file)
        for name, transform in pipelines(model).items():
            agreeing, count, largest = compare(model, folder.parent, transform)
            verdict = "met" if agreeing >= TARGET * count else "MISSED"
            print(
                f"{name}: {agreeing} of {count} predictions agree ({agreeing / count:.1%}; the "
                f"target of {TARGET:.0%} is {verdict}). The inputs differ by at most {largest:.2g}"
            )


if __name__ == "__main__":
    main()
