"""The rules for Albumentations' steps that move pixels."""

from typing import Any

from dlcache import transforms as T
from dlcache._translation._albumentations_arguments import fills, filter_name, one_of, padding, rule
from dlcache._translation._results import ImageState
from dlcache._translation._rules import require

_FILTERS = "interpolation mask_interpolation"
_BORDER = "border_mode fill fill_mask"
_IS_CENTERED = {"center": True, "top_left": False}


@rule("Resize", f"height width area_for_downscale {_FILTERS}")
def _resize(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.Resize((step.height, step.width), filter_name(step, state), antialias=False)]


@rule("SmallestMaxSize LongestMaxSize", f"max_size max_size_hw area_for_downscale {_FILTERS}")
def _max_size(step: Any, state: ImageState) -> list[T.Transform]:
    if step.max_size is None:
        require(None not in step.max_size_hw)
        sizes = [step.max_size_hw]
    else:
        sizes = [*step.max_size] if isinstance(step.max_size, list | tuple) else [step.max_size]
    longest, name = int(type(step).__name__ == "LongestMaxSize"), filter_name(step, state)
    steps = [T.ResizeKeepRatio(size, longest, name, method="albumentations") for size in sizes]
    return [one_of(steps)]


@rule("RandomResizedCrop", f"size scale ratio area_for_downscale {_FILTERS}")
def _random_resized_crop(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.RandomResizedCrop(step.size, step.scale, step.ratio, filter_name(step, state), False)]


def _pad_for_crop(step: Any, state: ImageState) -> list[T.Transform]:
    if not step.pad_if_needed:
        return []
    size, centered = (step.height, step.width), _IS_CENTERED[step.pad_position]
    return [T.PadIfNeeded(size, centered=centered, **padding(step, state))]


@rule("RandomCrop", f"height width pad_if_needed pad_position {_BORDER}")
def _random_crop(step: Any, state: ImageState) -> list[T.Transform]:
    return [*_pad_for_crop(step, state), T.RandomCrop((step.height, step.width))]


@rule("CenterCrop", f"height width pad_if_needed pad_position {_BORDER}")
def _center_crop(step: Any, state: ImageState) -> list[T.Transform]:
    """Albumentations rounds half of an odd margin down, and the native crop to an even number.

    So the margins are first made even, with padding that the crop then removes. One that is odd
    gains a pixel before the image, and one that is even gains a pixel on each side.
    """
    odd_width, odd_height = step.width % 2, step.height % 2
    return [
        *_pad_for_crop(step, state),
        T.Pad((1 - odd_width, 1 - odd_height, 0, 0)),
        T.PadIfNeeded(multiple=2, centered=False),
        T.Pad((odd_width, odd_height, 0, 0)),
        T.CenterCrop((step.height, step.width)),
    ]


@rule("Pad", f"padding {_BORDER}")
def _pad(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.Pad(step.padding, **padding(step, state))]


@rule(
    "PadIfNeeded",
    f"min_height min_width pad_height_divisor pad_width_divisor position padding {_BORDER}",
)
def _pad_if_needed(step: Any, state: ImageState) -> list[T.Transform]:
    settings = {"centered": _IS_CENTERED[step.position], **padding(step, state)}
    size = (step.min_height, step.min_width)
    if None not in size:
        return [T.PadIfNeeded(size, **settings)]
    require(size == (None, None) and step.pad_height_divisor == step.pad_width_divisor)
    return [T.PadIfNeeded(multiple=step.pad_height_divisor, **settings)]


@rule("HorizontalFlip VerticalFlip")
def _flip(step: Any, state: ImageState) -> list[T.Transform]:
    return [getattr(T, f"Random{type(step).__name__}")(1, flip_index=())]


@rule("RandomRotate90")
def _random_rotate90(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.RandomRotate90()]


@rule("Transpose")
def _transpose(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.RandomHorizontalFlip(1, flip_index=()), T.RandomRotate90(1)]


@rule("D4 SquareSymmetry")
def _square_symmetry(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.RandomHorizontalFlip(0.5, flip_index=()), T.RandomRotate90()]


@rule("Rotate", f"limit rotate_method crop_border {_FILTERS} {_BORDER}")
def _rotate(step: Any, state: ImageState) -> list[T.Transform]:
    name = filter_name(step, state)
    require(name in ("nearest", "bilinear") and step.border_mode == 0 and not step.crop_border)
    require(step.rotate_method == "largest_box" or "boxes" not in state.kinds)
    return [T.RandomRotation(step.limit, name, **fills(step, state))]
