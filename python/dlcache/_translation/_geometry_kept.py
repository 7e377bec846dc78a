"""Names the libraries' steps that move no pixel, whether or not they have a native form."""

from typing import Any

from dlcache._translation._results import Library
from dlcache._translation._stock import stock_class

_TORCHVISION = """
    ColorJitter ConvertImageDtype GaussianBlur GaussianNoise Grayscale Identity JPEG Normalize
    PILToTensor RGB RandomAdjustSharpness RandomAutocontrast RandomChannelPermutation
    RandomEqualize RandomErasing RandomGrayscale RandomInvert RandomPhotometricDistort
    RandomPosterize RandomSolarize ToDtype ToImage ToPILImage ToPureTensor ToTensor
"""
_CLASSES: dict[Library, str] = {
    "torchvision": _TORCHVISION,
    "torchvision.v2": _TORCHVISION,
    "timm": "MaybePILToTensor MaybeToTensor RandomErasing ToNumpy ToTensor",
    "albumentations": "NoOp ToTensorV2",
}
_CONTAINERS = (
    "Compose", "OneOf", "OneOrOther", "RandomApply", "RandomChoice", "RandomOrder", "Sequential",
    "SomeOf",
)  # fmt: skip


def keeps_geometry(step: Any) -> bool:
    """Whether the step is exactly one of the libraries' classes, and one that moves no pixel.

    A container counts if all its members do, unless it filters boxes or keypoints.
    """
    found = stock_class(step)
    if found is None:
        return False
    library, name = found
    if name in _CONTAINERS:
        filters_labels = name == "Compose" and getattr(step, "processors", None)
        return not filters_labels and all(map(keeps_geometry, step.transforms))
    if library == "albumentations":
        from albumentations import ImageOnlyTransform

        if isinstance(step, ImageOnlyTransform):
            return True
    return name in _CLASSES[library].split()
