"""Training recipes, each against its own library's pipeline in torch's DataLoader."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.workload import Contender, Context, Measures, Target, Workload
from benchmarks.workloads.classify import ours as classify
from benchmarks.workloads.recipes import labelled, ours, peers

RAW = "dlcache raw"
PACKED = "dlcache packed"


def _workload(
    recipe: str,
    description: str,
    library: str,
    stock: Callable[..., Measures],
    variants: list[dict[str, Any]],
    at_least: float,
) -> Workload:
    """The stock loader runs with the fastest of `variants`, and of two numbers of workers."""
    settings = [variant | {"extra_workers": extra} for variant in variants for extra in (0, 1)]
    small = f"{library}, resized JPEGs"
    is_labelled = recipe in ("detr", "segment")
    find: Callable[[Path], Path | None] = inputs.find_boxes if is_labelled else inputs.find_photos
    prepare: Callable[[Context], None] = labelled.prepare if is_labelled else classify.prepare
    return Workload(
        f"{description}; normalised float32 planar; batch {ours.BATCHES[recipe]}; shuffled; warm.",
        "a YOLO data.yaml with boxes" if is_labelled else "JPEG photos",
        find,
        prepare,
        [
            Contender(RAW, ours.load, [{"recipe": recipe, "codec": "raw"}]),
            Contender(PACKED, ours.load, [{"recipe": recipe, "codec": "packed"}]),
            Contender(library, stock, settings, peer=True),
            Contender(small, stock, [own | {"small": True} for own in settings], peer=True),
        ],
        [Target(RAW, baseline=library, at_least=at_least), Target(RAW, baseline=small)],
        folder="labelled" if is_labelled else "classify",
    )


WORKLOADS = {
    "timm": _workload(
        "timm",
        "The photos of classify; rand-m9-mstd0.5-inc1 with random interpolation, mixup, cutmix and "
        "erasing",
        "timm",
        peers.timm,
        [{"mixes_bytes": False}, {"mixes_bytes": True}],
        20,
    ),
    "simclr": _workload(
        "simclr",
        "The photos of classify; two views of 224",
        "lightly",
        peers.lightly,
        [{"recipe": "simclr"}],
        45,
    ),
    "dino": _workload(
        "dino",
        "The photos of classify; two views of 224 and eight of 96",
        "lightly",
        peers.lightly,
        [{"recipe": "dino"}],
        45,
    ),
    "detr": _workload(
        "detr",
        f"2 GB of photos at long side {labelled.SIZE}; DETR's flip, crop and short sides of 480 to "
        "800; padded, with a pixel mask",
        "torchvision",
        peers.detr,
        [{"decoder": "pillow"}, {"decoder": "torchvision"}],
        25,
    ),
    "segment": _workload(
        "segment",
        f"The photos of detr, with int64 masks; a resized crop of {ours.SEGMENT_SIZE}, and a flip, "
        "an elastic step, a grid step, CLAHE, brightness and gamma, each for half of the samples",
        "Albumentations",
        peers.segment,
        [{}],
        15,
    ),
}
