"""The native form of the transforms that DeepLabCut builds from its configuration."""

import dataclasses
import math
from typing import Any

import albumentations as A
import cv2
from deeplabcut.pose_estimation_pytorch.data import transforms as stock

from dlcache import transforms as T
from dlcache.integrations import _versions
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations.deeplabcut._frames import Split

# What asks for each step that has no native form.
_SETTINGS = {
    "CoarseDropout": "covering",
    "ElasticTransform": "elastic_transform",
    "KeepAspectRatioResize": "resize",
    "LongestMaxSize": "longest_max_size",
    "RandomBBoxTransform": "random_bbox_transform",
    "Resize": "resize",
}
# For each step that has a native form: the parameters that this file translates or that have no
# effect, and the values that it assumes of the others.
_KNOWN: dict[type, tuple[tuple[str, ...], dict[str, Any]]] = {
    A.Affine: (
        ("cval_mask", "mask_interpolation", "rotate", "scale", "translate_px"),
        {
            "cval": 0,
            "fit_output": False,
            "interpolation": cv2.INTER_LINEAR,
            "keep_ratio": True,
            "mode": cv2.BORDER_CONSTANT,
            "rotate_method": "largest_box",
            "shear": {"x": (0, 0), "y": (0, 0)},
            "translate_percent": None,
        },
    ),
    A.Compose: (_versions.ALBUMENTATIONS_COMPOSE, {"p": 1}),
    A.Equalize: (("mask_params",), {"by_channels": True, "mask": None, "mode": "cv"}),
    A.GaussNoise: (("var_limit",), {"mean": 0, "per_channel": True}),
    A.HorizontalFlip: ((), {}),
    A.MotionBlur: (("blur_limit",), {"allow_shifted": True}),
    A.Normalize: (("mean", "std"), {"max_pixel_value": 255, "p": 1}),
    A.PadIfNeeded: (
        (
            *("border_mode", "mask_value", "min_height", "min_width"),
            *("pad_height_divisor", "pad_width_divisor", "position", "value"),
        ),
        {"p": 1},
    ),
    stock.Grayscale: (("alpha",), {}),
    stock.HFlip: (("symmetries",), {}),
    stock.KeypointAwareCrop: (("crop_sampling", "height", "max_shift", "width"), {"p": 1}),
    stock.RandomBBoxTransform: (
        ("scale_factor", "scale_prob", "shift_factor", "shift_prob"),
        {"sampling": "truncnorm"},
    ),
    stock.ScaleToUnitRange: ((), {"p": 1}),
}


@dataclasses.dataclass
class Recipe:
    # The height and width of every result, if they have one.
    size: tuple[int, int] | None
    steps: list[T.Transform] = dataclasses.field(default_factory=list)
    moves_labels: bool = False
    crops: bool = False
    # DeepLabCut's last padding, which it places at random. The steps add the most rows and columns
    # that it could, `margins`, on every side, and the padded picture is later cut out of that.
    padding: Any = None
    margins: tuple[int, int] = (0, 0)


def translate(transform: Any, split: Split, top_down: bool = False) -> Recipe:
    """`transform` is the result of DeepLabCut's `build_transforms`."""
    sizes = {frame.size for frame in split.frames}
    recipe = Recipe(sizes.pop() if len(sizes) == 1 else None)
    steps = list(transform.transforms)
    for step in (transform, *steps):
        _check_parameters(step)
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        kind = type(step)
        if kind in (A.HorizontalFlip, stock.HFlip):
            recipe.steps.append(_flip(step, split.parameters))
            recipe.moves_labels = True
        elif kind is A.Affine:
            recipe.steps.append(T.RandomApply([_affine(step, recipe.size)], step.p))
            recipe.moves_labels = True
        elif kind is stock.RandomBBoxTransform and top_down:
            recipe.steps.append(T.RandomApply([_jitter(step)], step.p))
        elif kind is stock.KeypointAwareCrop:
            recipe.size = step.height, step.width
            recipe.steps.append(
                T.RandomKeypointCrop(
                    recipe.size, step.max_shift, step.crop_sampling, visible_only=False
                )
            )
            recipe.moves_labels = recipe.crops = True
        elif kind is A.PadIfNeeded:
            # The native crop does its own padding.
            if type(following) is not stock.KeypointAwareCrop:
                _pad(step, recipe)
            elif step.border_mode != cv2.BORDER_CONSTANT or step.value:
                raise NotNativeError("`crop_sampling` with padding that is not black")
        else:
            recipe.steps += _values(step)
    return recipe


def _check_parameters(step: Any) -> None:
    if type(step) is A.Affine and step.translate_px is None:
        raise NotNativeError("`affine` without rotation, scaling or translation")
    if type(step) in _KNOWN:
        handled, assumed = _KNOWN[type(step)]
        _versions.require_known(step, (*_versions.ALBUMENTATIONS_COMMON, *handled), **assumed)


def _flip(step: Any, parameters: Any) -> T.Transform:
    twins = getattr(step, "_symmetries", None)
    if not twins:
        return T.RandomHorizontalFlip(step.p, flip_index=())
    # The pairs count through the points of all animals, and then the unique ones.
    order = [twins.get(point, point) for point in range(parameters.num_joints)]
    if parameters.max_num_animals > 1 or parameters.num_unique_bpts:
        raise NotNativeError("`hflip` with symmetries and several animals or unique bodyparts")
    if sorted(order) != list(range(len(order))):
        raise NotNativeError("`hflip` with symmetries that do not pair bodyparts")
    return T.RandomHorizontalFlip(step.p, flip_index=order)


def _affine(step: Any, size: tuple[int, int] | None) -> T.Transform:
    shares = None
    if reach := max(step.translate_px["x"]):
        if size is None or reach >= min(size):
            raise NotNativeError(
                "`affine.translation` on frames of different sizes, or by more than a frame's size"
            )
        # Shifts are rounded, so this makes each whole one as likely as the others.
        shares = (reach + 0.5) / size[1], (reach + 0.5) / size[0]
    return T.RandomAffine(
        sorted(step.rotate), shares, sorted(step.scale["x"]), interpolation="bilinear"
    )


def _jitter(step: Any) -> T.Transform:
    try:
        return T.RandomBoxJitter(
            step.shift_factor, step.shift_prob, step.scale_factor, step.scale_prob
        )
    except ValueError as error:
        raise NotNativeError(f"this `random_bbox_transform` ({error})") from None


def _pad(step: Any, recipe: Recipe) -> None:
    if step.min_height is not None or step.min_width is not None:
        raise NotNativeError("`auto_padding` with min_height or min_width")
    rows, columns = step.pad_height_divisor, step.pad_width_divisor
    if recipe.size is not None and recipe.size[0] % rows == recipe.size[1] % columns == 0:
        return
    if step.border_mode == cv2.BORDER_CONSTANT and step.value:
        raise NotNativeError("`auto_padding` with a border_value")
    mode = "constant" if step.border_mode == cv2.BORDER_CONSTANT else "reflect"
    recipe.steps.append(T.Pad([columns - 1, rows - 1], padding_mode=mode))
    recipe.padding, recipe.margins = step, (rows - 1, columns - 1)


def _values(step: Any) -> list[T.Transform]:
    kind = type(step)
    if kind is A.Equalize:
        return [T.RandomEqualize(step.p, method="opencv")]
    if kind is A.MotionBlur:
        return [T.RandomApply([T.MotionBlur(step.blur_limit, allow_shifted=True)], step.p)]
    if kind is stock.Grayscale:
        least, most = step._alpha
        return [T.RandomApply([T.ColorJitter(saturation=(1 - most, 1 - least))], step.p)]
    if kind is A.GaussNoise:
        # Albumentations rounds the sum down, where dlcache rounds to the nearest.
        sigma = [math.sqrt(variance) / 255 for variance in step.var_limit]
        return [T.RandomApply([T.GaussianNoise(-0.5 / 255, sigma)], step.p)]
    if kind is A.Normalize:
        return [T.ToDtype("float32", scale=True), T.Normalize(step.mean, step.std)]
    if kind is stock.ScaleToUnitRange:
        return [T.ToDtype("float32"), T.Normalize([0], [255])]
    raise NotNativeError(f"`{_SETTINGS.get(kind.__name__, kind.__name__)}`")
