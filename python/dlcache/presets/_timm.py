"""timm's recipes, from the arguments of its `create_transform` and its `Mixup`."""

import math
from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T
from dlcache.presets._steps import IMAGENET_MEAN, IMAGENET_STD, normalized, require_flag
from dlcache.presets._timm_policies import read_policy
from dlcache.transforms._base import sometimes

# The arguments of `create_transform` that have no native form, and the values that leave them off.
_OFF: dict[str, tuple[Any, ...]] = {
    "naflex": (False,),
    "patchify": (False,),
    "re_num_splits": (0, 1),
    "separate": (False,),
    "tf_preprocessing": (False,),
}
# These have no effect while those are off.
_UNUSED = ("max_seq_len", "patch_size", "patchify_channels_last", "patchify_flatten")


def _check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r:.80}")


def _check_others(others: dict[str, Any]) -> None:
    for name, value in others.items():
        if name not in _OFF and name not in _UNUSED:
            raise TypeError(f"timm() got an unexpected keyword argument {name!r}")
        if name in _OFF and value not in _OFF[name]:
            raise ValueError(
                f"presets.timm does not support {name}={value!r:.80}. Remove that argument"
            )


def _random_crop(
    size: Sequence[int],
    mode: str,
    scale: Sequence[float] | None,
    ratio: Sequence[float] | None,
    interpolation: str,
) -> list[T.Transform]:
    _check_choice("train_crop_mode", mode, ("rrc", "rkrc", "rkrr"))
    if mode == "rrc":
        return [
            T.RandomResizedCrop(size, scale or (0.08, 1), ratio or (3 / 4, 4 / 3), interpolation)
        ]
    resize = T.ResizeKeepRatio(
        size, 0, interpolation, 0.5, scale or (0.8, 1), True, 0.5, ratio or (0.9, 1 / 0.9)
    )
    if mode == "rkrc":
        return [resize, T.PadIfNeeded(size, padding_mode="reflect"), T.CenterCrop(size)]
    return [resize, T.RandomCrop(size, pad_if_needed=True, padding_mode="reflect")]


def _central_crop(
    size: Sequence[int], mode: str, share: float, interpolation: str, fill: Sequence[float]
) -> list[T.Transform]:
    _check_choice("crop_mode", mode, ("center", "squash", "border"))
    scaled = [math.floor(side / share) for side in size]
    steps: list[T.Transform]
    if mode == "squash":
        steps = [T.Resize(scaled, interpolation)]
    elif mode == "border":
        steps = [T.ResizeKeepRatio(scaled, 1, interpolation), T.PadIfNeeded(size, fill=fill)]
    elif scaled[0] == scaled[1]:
        steps = [T.Resize(scaled[0], interpolation)]
    else:
        steps = [T.ResizeKeepRatio(scaled, 0, interpolation)]
    return [*steps, T.CenterCrop(size)]


def timm(
    input_size: int | Sequence[int] = 224,
    is_training: bool = True,
    no_aug: bool = False,
    *,
    train: bool = True,
    train_crop_mode: str | None = None,
    scale: Sequence[float] | None = None,
    ratio: Sequence[float] | None = None,
    hflip: float = 0.5,
    vflip: float = 0.0,
    color_jitter: float | Sequence[float] | None = 0.4,
    color_jitter_prob: float | None = None,
    grayscale_prob: float | None = 0.0,
    gaussian_blur_prob: float | None = 0.0,
    auto_augment: str | None = None,
    interpolation: str = "bilinear",
    mean: Sequence[float] = IMAGENET_MEAN,
    std: Sequence[float] = IMAGENET_STD,
    re_prob: float = 0.0,
    re_mode: str = "const",
    re_count: int = 1,
    crop_pct: float | None = None,
    crop_mode: str | None = None,
    crop_border_pixels: int | None = None,
    use_prefetcher: bool = False,
    normalize: bool = True,
    mixup_alpha: float = 0.0,
    cutmix_alpha: float = 0.0,
    cutmix_minmax: Sequence[float] | None = None,
    mixup_prob: float = 1.0,
    switch_prob: float = 0.5,
    mixup_mode: str = "batch",
    label_smoothing: float | None = None,
    num_classes: int | None = None,
    dtype: Any = "float32",
    **others: Any,
) -> list[T.Transform]:
    """Returns timm's recipe, from the arguments of its `create_transform` and its `Mixup`.

    The defaults are those of `create_transform`, except that `is_training` is True. As in timm's
    `train.py`, random erasing comes after MixUp and CutMix. With mixing or `label_smoothing`, each
    label becomes a float32 probability for each class, so do not smooth the labels again in the
    loss.

    Args:
        input_size: The output's side, or a shape that ends in its height and width.
        is_training: False returns the transforms for validation.
        no_aug: Trains with only a resize and a centre crop. Mixing still applies.
        train: Another name for `is_training`, as in the other presets. If either is False, the
            result is for validation.
        train_crop_mode: "rrc", the default, takes a random resized crop. "rkrc" and "rkrr" resize
            to a random scale, and then take a centre crop or a random crop.
        scale: The range of the crop's scale. For "rrc" it is a fraction of the area, and defaults
            to `(0.08, 1)`.
        ratio: The range of the crop's aspect ratio. For "rrc" it defaults to `(3 / 4, 4 / 3)`.
        hflip: The probability of a horizontal flip.
        vflip: The probability of a vertical flip.
        color_jitter: The strength of the brightness, contrast and saturation jitter. A sequence
            sets each of them, and may add hue. `auto_augment` turns the jitter off, unless it is a
            "3a" policy.
        color_jitter_prob: The probability of the colour jitter. By default it always applies.
        grayscale_prob: The probability of converting an image to greyscale.
        gaussian_blur_prob: The probability of blurring an image.
        auto_augment: A policy string of timm, such as "rand-m9-mstd0.5-inc1". It starts with
            "rand", "original", "originalr", "v0", "v0r" or "3a". "augmix" is rejected, and so is
            any part of the string that timm would ignore.
        interpolation: The filter for resizing, such as "bilinear" or "bicubic". "random" picks one
            of those two for each training sample.
        mean: The mean of each channel, for normalising.
        std: The standard deviation of each channel, for normalising.
        re_prob: The probability of random erasing.
        re_mode: What fills an erased region: "const" for zeros, "rand" for one random colour, or
            "pixel" for noise. The noise is not clipped, so such images are uploaded to a GPU as
            floats instead of uint8.
        re_count: The maximum number of erased regions in an image.
        crop_pct: The fraction of the resized image's side that the validation crop keeps. The
            default is 0.875.
        crop_mode: How validation fits the image to the output. "center", the default, crops it,
            "squash" stretches it, and "border" pads it.
        crop_border_pixels: Trims this many pixels from each edge first, in validation.
        use_prefetcher: True leaves the images as uint8, for a prefetcher to normalise. `re_prob`
            must then be 0.
        normalize: False leaves the images as uint8 too. `re_prob` must then be 0.
        mixup_alpha: The alpha of MixUp's beta distribution. 0 turns MixUp off.
        cutmix_alpha: The alpha of CutMix's beta distribution. 0 turns CutMix off.
        cutmix_minmax: The smallest and largest side of CutMix's box, as fractions of the image's.
            It turns CutMix on, and is used in place of `cutmix_alpha`.
        mixup_prob: The probability of mixing. `Mixup` calls it `prob`.
        switch_prob: The probability of choosing CutMix if both kinds of mixing are on.
        mixup_mode: Whether the mixing is drawn for each "batch", "pair" or "elem" (sample). `Mixup`
            calls it `mode`.
        label_smoothing: The amount of label smoothing. With mixing, the default is 0.1. Without
            mixing, labels stay class indices unless you set it.
        num_classes: The length of a mixed label. The default is the cache's number of classes.
        dtype: The dtype of normalised images: float32, float16 or bfloat16.
        **others: The remaining arguments of `create_transform`. `naflex`, `patchify`, `separate`,
            `tf_preprocessing` and `re_num_splits` are accepted only if they are turned off.

    Raises:
        ValueError: An argument asks for something that dlcache cannot do natively.
    """
    _check_others(others)
    require_flag("is_training", is_training)
    size = list(input_size[-2:]) if isinstance(input_size, Sequence) else [input_size] * 2
    fill = [min(round(255 * value), 255) for value in mean]
    last = normalized(dtype, mean, std) if normalize and not use_prefetcher else []
    if not (is_training and train):
        trim: list[T.Transform] = [T.TrimBorder(crop_border_pixels)] if crop_border_pixels else []
        # The cast comes first, so that the border is a share of white in images of any dtype.
        border = [level / 255 for level in fill] if last else fill
        crop = _central_crop(size, crop_mode or "center", crop_pct or 0.875, interpolation, border)
        return [*last[:1], *trim, *crop, *last[1:]]

    if mixup_alpha or cutmix_alpha or cutmix_minmax or label_smoothing:
        smoothing = 0.1 if label_smoothing is None else label_smoothing
        settings = (mixup_alpha, cutmix_alpha, cutmix_minmax, mixup_prob, switch_prob, mixup_mode)
        last.insert(0, T.MixBatch(*settings, label_smoothing=smoothing, num_classes=num_classes))
    if no_aug:
        resized = size if isinstance(input_size, Sequence) else input_size
        interpolation = "bilinear" if interpolation == "random" else interpolation
        return [T.Resize(resized, interpolation), T.CenterCrop(size), *last]

    steps = _random_crop(size, train_crop_mode or "rrc", scale, ratio, interpolation)
    steps += [T.RandomHorizontalFlip(hflip)] if hflip else []
    steps += [T.RandomVerticalFlip(vflip)] if vflip else []
    if auto_augment:
        steps.append(read_policy(auto_augment, interpolation=interpolation, fill=fill))
    if color_jitter is not None and (not auto_augment or "3a" in auto_augment):
        reaches = color_jitter if isinstance(color_jitter, Sequence) else [color_jitter] * 3
        steps += sometimes(
            1 if color_jitter_prob is None else color_jitter_prob, T.ColorJitter(*reaches)
        )
    steps += [T.RandomGrayscale(grayscale_prob)] if grayscale_prob else []
    steps += sometimes(gaussian_blur_prob or 0, T.GaussianBlur(23))
    if re_prob:
        if use_prefetcher or not normalize:
            raise ValueError(
                "re_prob needs normalize=True and use_prefetcher=False, because erasing applies "
                "to normalised images"
            )
        _check_choice("re_mode", re_mode, ("const", "rand", "pixel"))
        value = 0 if re_mode == "const" else "random"
        area, aspect = (0.02, 1 / 3), (0.3, 1 / 0.3)
        last.append(
            T.RandomErasing(
                re_prob, area, aspect, value, count=(1, re_count), per_pixel=re_mode != "rand"
            )
        )
    return steps + last
