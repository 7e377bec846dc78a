"""dlcache's contender, and the settings that the peers share. Imports wait, as in `peers`."""

from typing import Any

from benchmarks import caches
from benchmarks.workload import Context, Measures, time_loader, touch

BATCHES = {"timm": 64, "simclr": 64, "dino": 64, "detr": 4, "segment": 16}
TIMM: dict[str, Any] = {
    "auto_augment": "rand-m9-mstd0.5-inc1",
    "interpolation": "random",
    "re_prob": 0.25,
    "re_mode": "pixel",
}
MIXING: dict[str, Any] = {"mixup_alpha": 0.8, "cutmix_alpha": 1.0, "num_classes": 1000}
SEGMENT_SIZE = 512
ELASTIC = (120, 6)
FIELDS = {"detr": ["image", "boxes", "categories"], "segment": ["image", "mask"]}


def steps_of(recipe: str) -> list[Any]:
    from dlcache import presets
    from dlcache import transforms as T

    if recipe == "segment":
        return [
            T.RandomResizedCrop(SEGMENT_SIZE, (0.5, 1), antialias=False),
            T.RandomHorizontalFlip(),
            T.RandomApply([T.ElasticTransform(*ELASTIC, method="albumentations")]),
            T.GridDistortion(),
            T.CLAHE(),
            T.RandomBrightnessContrast(),
            T.RandomGamma(),
            *presets.segmentation()[-2:],
        ]
    return {
        "timm": presets.timm(224, **TIMM, **MIXING),
        "simclr": presets.simclr(224),
        "dino": presets.dino(224, 96, local_views=8),
        "detr": presets.detr(),
    }[recipe]


def first_view(images: Any) -> Any:
    """Touches every view but the first, which it returns for the timer to touch."""
    if not isinstance(images, list):
        return images
    for view in images[1:]:
        touch(view)
    return images[0]


def open_loader(context: Context, recipe: str, codec: str) -> Any:
    return caches.open_loader(
        context, codec, BATCHES[recipe], steps_of(recipe), fields=FIELDS.get(recipe)
    )


def load(context: Context, recipe: str, codec: str) -> Measures:
    import dlcache.torch  # noqa: F401 (imported before the clock starts, as for every contender)

    return time_loader(
        context,
        caches.cache_path(context, codec),
        lambda: open_loader(context, recipe, codec),
        lambda batch: first_view(batch["image"]),
    )
