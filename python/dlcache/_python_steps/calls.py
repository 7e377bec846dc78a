"""Calls one of the user's transforms on a sample, in the way that its library expects.

A sample is a dict by field name. Its images have the type that the previous transform returned.
Its masks and labels are NumPy arrays, as a Dataset returns them.
"""

import dataclasses
import functools
import inspect
import random
from collections.abc import Callable, Mapping
from typing import Any

from dlcache import _translation
from dlcache._python_steps import forms
from dlcache._python_steps.albumentations_labels import AlbumentationsLabels
from dlcache._python_steps.markers import WholeSample
from dlcache._python_steps.torchvision_labels import TorchvisionLabels
from dlcache._sources.values import is_tensor
from dlcache._translation import Form
from dlcache.fields import Field

Sample = dict[str, Any]
# These kinds must move when the pixels do.
FOLLOWERS = ("mask", "dense", "boxes", "keypoints", "polygons")


def name_of(step: Any) -> str:
    if isinstance(step, WholeSample):
        return step.name
    if isinstance(step, functools.partial):
        return name_of(step.func)
    return str(getattr(step, "__name__", type(step).__name__)).replace("<lambda>", "lambda")


def _takes_a_target(step: Any, has_labels: bool) -> bool:
    """Returns whether it takes (image, target), as torchvision's detection reference does."""
    try:
        parameters = inspect.signature(getattr(step, "forward", step)).parameters.values()
    except (TypeError, ValueError):
        return False
    positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if has_labels and len(positional) > 1 and positional[1].name in ("target", "targets"):
        return True
    return sum(p.default is p.empty for p in positional) == 2


@dataclasses.dataclass(frozen=True)
class Call:
    """One transform, and how to call it."""

    step: Any
    # The images are first converted to this form. None passes them on unchanged.
    form: Form | None
    images: list[str]
    # Whether the step may move pixels, or change anything but the images.
    moves_pixels: bool
    # It is None if the step takes one image at a time.
    with_labels: Callable[[Sample], Sample] | None

    @classmethod
    def of(cls, step: Any, form: Form | None, fields: Mapping[str, Field]) -> "Call":
        """Raises ValueError if the transform could move pixels without moving the labels."""
        images = [name for name, field in fields.items() if field.kind == "image"]
        others = images[1:] + [name for name, field in fields.items() if field.kind in FOLLOWERS]
        library = _translation.library_of(step)
        if library == "torchvision.v2" and name_of(step) in ("MixUp", "CutMix"):
            raise ValueError(
                f"torchvision's {name_of(step)} takes a whole batch, not one sample. Call it in "
                "collate_fn, or use the faster MixBatch from dlcache.transforms"
            )
        form = "numpy" if library == "albumentations" else form
        # ToDtype may cast the masks.
        moves = not _translation.keeps_geometry(step) or name_of(step) == "ToDtype"
        takes_target = library != "albumentations" and _takes_a_target(step, bool(others))
        if isinstance(step, WholeSample) or not (takes_target or (moves and others)):
            return cls(step, form, images, moves, None)
        if library == "albumentations":
            return cls(step, form, images, True, AlbumentationsLabels(step, fields))
        if library == "torchvision.v2" or takes_target:
            return cls(step, form, images, True, TorchvisionLabels(step, fields))
        raise ValueError(
            f"{name_of(step)} takes only an image, so if it moves pixels, the field {others[0]!r} "
            "would no longer line up with them. If it only changes colours, wrap it in "
            "v2.Lambda(function, PIL.Image.Image, tv_tensors.Image) or A.Lambda(image=...). "
            "Otherwise, make it take and return (image, target), or use `fields` to load the "
            "samples without that field"
        )

    def __call__(self, sample: Sample, reseed: Callable[[int], None]) -> Sample:
        """Returns the values that have changed."""
        given = {name: sample[name] for name in self.images}
        if self.form is not None:
            given = {name: forms.convert(image, self.form) for name, image in given.items()}
        if isinstance(self.step, WholeSample):
            return {self.images[0]: self.step.function(sample | given)}
        if self.with_labels is not None:
            return self.with_labels(sample | given)
        seed = random.getrandbits(64) if len(given) > 1 else None
        for name, image in given.items():
            if seed is not None:
                reseed(seed)  # All images of a sample get the same draws.
            given[name] = self._on_image(image)
        return given

    @functools.cached_property
    def label(self) -> str:
        """The transform's name in a loader's statistics."""
        return f"{name_of(self.step)} (Python)"

    @functools.cached_property
    def _library(self) -> str | None:
        return _translation.library_of(self.step)

    def _on_image(self, image: Any) -> Any:
        if self._library == "albumentations":
            result = self.step(image=image)["image"]
            return result if is_tensor(result) else forms.as_array(result)
        if self._library == "torchvision.v2" and is_tensor(image) and image.ndim == 3:
            from torchvision import tv_tensors

            image = tv_tensors.Image(image)  # Some steps act only on what has this type.
        return self.step(image)
