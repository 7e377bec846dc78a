"""Chooses how far images may be shrunk for the cache without changing what the transforms make."""

import copy
import dataclasses
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dlcache import transforms as T
from dlcache._from_torch.forms import Form
from dlcache._translation import ImageState, library_of, open_container, translate

Rasters = Mapping[str, NDArray[Any]]

# These give the same picture, up to rounding, before a resize as after it.
_COMMUTING = (
    T.ToDtype, T.Normalize, T.RandomHorizontalFlip, T.RandomVerticalFlip, T.Grayscale,
    T.RandomGrayscale, T.RandomInvert, T.ColorJitter, T.RandomBrightnessContrast, T.RandomHSV,
    T.RandomPhotometricDistort,
)  # fmt: skip
# A warp's own sampling is coarser than a resize's, so it gets this many pixels for each of those.
_WARP_MARGIN = 2.0


@dataclasses.dataclass(frozen=True)
class StoredSize:
    """An image is shrunk until it has `area` pixels or a short side of `side`, whichever is first.

    With `step`, it is the result of that deterministic resize instead, unless that is larger than
    `side`. With neither, it is whole.
    """

    area: float = 0
    side: int = 0
    step: Any = dataclasses.field(default=None, compare=False)
    # These are the form in which the step takes the image, and a text that decides its result.
    form: Form | None = None
    recipe: str = ""

    @property
    def is_whole(self) -> bool:
        return not self.side and self.step is None

    def covers(self, other: "StoredSize") -> bool:
        """Whether images of this size serve transforms that need the other."""
        if self.is_whole or self == other:
            return True
        if other.is_whole or self.step is not None or other.step is not None:
            return False
        return self.area >= other.area and self.side >= other.side

    def identity(self) -> list[Any]:
        return [round(self.area), self.side, self.recipe]

    def describe(self) -> str:
        if self.step is not None:
            return f"at the output size of {type(self.step).__name__}"
        if self.area:
            return f"at up to {self.area / 1e6:.2g} megapixels"
        return (
            f"with a short side of up to {self.side} pixels" if self.side else "at their full size"
        )

    def shrink(self, rasters: Rasters) -> Rasters:
        """Takes an image and perhaps a mask, each with three axes. It never enlarges them."""
        height, width = rasters["image"].shape[:2]
        factor = max(math.sqrt(self.area / (height * width)), self.side / min(height, width))
        if self.step is not None:
            resized = self._resize(rasters)
            size = resized["image"].shape
            # The loader runs the step again, which must then leave the image as it is.
            is_usable = size[0] <= height and size[1] <= width
            is_usable &= not self.side or min(size[:2]) <= self.side
            if is_usable and self._resize(resized)["image"].shape == size:
                return resized
        if not 0 < factor < 1:
            return rasters
        wanted = math.ceil(height * factor - 1e-6), math.ceil(width * factor - 1e-6)
        return {name: _SHRINKERS[name](array, *wanted) for name, array in rasters.items()}

    def _resize(self, rasters: Rasters) -> Rasters:
        assert self.form is not None
        image = self.form.restore(np.array(rasters["image"]))
        masks = [rasters["mask"][..., 0]] if "mask" in rasters else []
        if library_of(self.step) == "albumentations":
            made = self.step(image=image, **dict(zip(["mask"], masks, strict=False)))
            image, *masks = (made[name] for name in rasters)
        elif masks:
            from torchvision import tv_tensors

            image, *masks = self.step(image, tv_tensors.Mask(torch.from_numpy(masks[0].copy())))
        else:
            image = self.step(image)
        pixels = self.form.to_array(image)
        if pixels.dtype != np.uint8:
            pixels = pixels.round().clip(0, 255).astype(np.uint8)
        return {"image": pixels} | ({"mask": np.atleast_3d(masks[0])} if masks else {})


def _shrink_image(array: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    from PIL import Image

    picture = Image.fromarray(array if array.shape[2] == 3 else array[..., 0])
    picture = picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    return np.atleast_3d(np.asarray(picture))


def _shrink_mask(array: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    rows = ((np.arange(height) + 0.5) * array.shape[0] / height).astype(int)
    columns = ((np.arange(width) + 0.5) * array.shape[1] / width).astype(int)
    return np.asarray(array[rows][:, columns])


_SHRINKERS = {"image": _shrink_image, "mask": _shrink_mask}
WHOLE = StoredSize()


def can_shrink(state: ImageState) -> bool:
    return state.dtype == "uint8" and state.channels in (1, 3)


def _native_steps(steps: Sequence[Any], state: ImageState) -> Iterator[tuple[Any, Any, ImageState]]:
    """Yields each native step, its original and the state before it. A Python step gives None."""
    waiting = [(step, True) for step in reversed(steps)]
    while waiting:
        step, is_certain = waiting.pop()
        if container := open_container(step, state):
            is_certain &= container.kind == "compose"
            waiting += [(member, is_certain) for member in reversed(container.members)]
            continue
        translation = translate(step, state)
        if translation is None:
            yield None, step, state
            return
        for native in translation.steps:
            # A step that may be skipped must not pass for the first resize.
            is_alone = len(translation.steps) == 1
            yield native if is_certain else T.RandomApply([native]), is_alone and step, state
            if isinstance(native, T.ToDtype):
                scaled = native.scale and state.dtype == "uint8"
                state = dataclasses.replace(state, dtype=native.dtype, scaled_bytes=scaled)
        state = dataclasses.replace(state, form=translation.form)


def is_native(transforms: Sequence[Any], state: ImageState) -> bool:
    return all(step is not None for step, _, _ in _native_steps(transforms, state))


def _magnification(step: Any) -> tuple[float, bool] | None:
    """Returns how much a step may enlarge and whether it warps, unless it depends on the size."""
    if isinstance(step, _COMMUTING):
        return 1, False
    if isinstance(step, T.Compose | T.RandomApply | T.RandomChoice):
        found = list(map(_magnification, step.transforms))
        known = [one for one in found if one is not None]
        if len(known) < len(found):
            return None
        return math.prod(zoom for zoom, _ in known), any(warps for _, warps in known)
    if isinstance(step, T.RandomRotate90) or (
        isinstance(step, T.RandomRotation) and not step.center
    ):
        return 1, True
    if isinstance(step, T.RandomAffine) and not (step.center or step.size or step.perspective):
        return max([1, *(step.scale or ())]), True
    return None


def _longest(*sizes: Any) -> int:
    return int(max(np.max(size) for size in sizes if size))


def _need(resize: Any, zoom: float) -> StoredSize:
    """Returns the least size at which this step enlarges no part of an image."""
    if isinstance(resize, T.RandomResizedCrop) and resize.scale[0] > 0:
        height, width = (zoom * side for side in np.broadcast_to(resize.size, 2).tolist())
        narrowest, widest = resize.ratio
        # A crop of the area a and the ratio r is sqrt(a r) wide and sqrt(a / r) high.
        area = max(width**2 / narrowest, height**2 * widest) / resize.scale[0]
        # Where no such crop fits a long image, the step takes its whole short side.
        side = max(height, width, width / widest, height * narrowest)
        return StoredSize(area, math.ceil(side))
    if isinstance(resize, T.Resize):
        side = _longest(resize.size or resize.max_size)
    elif isinstance(resize, T.RandomShortestSize):
        side = _longest(resize.min_size)
    elif isinstance(resize, T.RandomResize):
        side = resize.max_size
    elif isinstance(resize, T.ScaleJitter):
        side = _longest(resize.target_size) * resize.scale_range[1]
    elif _is_fixed(resize):
        side = _longest(resize.size)
    else:
        return WHOLE
    return StoredSize(side=math.ceil(side * zoom))


def _is_fixed(resize: Any) -> bool:
    if isinstance(resize, T.ResizeKeepRatio):
        return not resize.random_scale_prob and not resize.random_aspect_prob
    return isinstance(resize, T.Resize)


def _made_by(original: Any, resize: Any, state: ImageState) -> StoredSize:
    axis: Any = -3 if state.form == "tensor" else -1 if state.channels > 1 else None
    # Floats are resized as floats, so that they are rounded only once.
    dtype = "float32" if state.is_float else "uint8"
    form = Form(state.form, dtype, state.channels, axis, torch.Tensor if axis == -3 else None)
    is_opencv = library_of(original) == "albumentations"
    used = ("albumentations", "cv2") if is_opencv else ("PIL", "torch", "torchvision")
    versions = [str(getattr(sys.modules.get(name), "__version__", "")) for name in used]
    recipe = repr([library_of(original), resize, state.form, dtype, *versions])
    return StoredSize(step=copy.deepcopy(original), form=form, recipe=recipe)


def needed_by(transforms: Sequence[Any], state: ImageState) -> StoredSize:
    """Images stay whole unless the steps up to the first resize do not depend on their size."""
    zoom, has_warp, is_first = 1.0, False, True
    for step, original, before in _native_steps(transforms, state) if can_shrink(state) else ():
        if found := _magnification(step):
            zoom, has_warp, is_first = zoom * found[0], has_warp or found[1], False
            continue
        is_nearest = "nearest" in str(getattr(step, "interpolation", ""))
        if _is_fixed(step) and original and not has_warp and step.interpolation != "random":
            # Unlike the other filters, "nearest" does not treat left and right alike.
            return _made_by(original, step, before) if is_first or not is_nearest else WHOLE
        if is_nearest:
            return WHOLE  # Its pixels may be numbers that must not be blended.
        is_crop = isinstance(step, T.RandomResizedCrop)
        return _need(step, zoom * (_WARP_MARGIN if has_warp and not is_crop else 1))
    return WHOLE


def largest(sizes: Sequence[StoredSize]) -> StoredSize:
    """Returns a size that covers them all."""
    if all(size == sizes[0] for size in sizes):
        return sizes[0]
    if any(size.is_whole or size.step is not None for size in sizes):
        return WHOLE
    return StoredSize(max(size.area for size in sizes), max(size.side for size in sizes))
