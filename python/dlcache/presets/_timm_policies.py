"""Reads the strings with which timm configures RandAugment and AutoAugment."""

import re
from typing import Any

from dlcache import transforms as T

# The sets of operations that "t" names, with their weights if they have any.
_THREE = ["SolarizeIncreasing", "Desaturate", "GaussianBlur"]
_OPERATIONS: dict[str, list[tuple[float | None, list[str]]]] = {
    "3a": [(None, _THREE)],
    "3aw": [
        (6, _THREE),
        (3, ["Rotate"]),
        (2, ["ShearX", "ShearY"]),
        (1, ["PosterizeIncreasing", "AutoContrast", "ColorIncreasing", "SharpnessIncreasing"]),
        (1, ["ContrastIncreasing", "BrightnessIncreasing", "Equalize", "Invert"]),
    ],
    "weights": [
        (3, ["Rotate"]),
        (2, ["ShearX", "ShearY"]),
        (1, ["TranslateXRel", "TranslateYRel"]),
        (0.25, ["ColorIncreasing", "SharpnessIncreasing", "AutoContrast"]),
        (0.05, ["SolarizeIncreasing", "SolarizeAdd", "ContrastIncreasing", "BrightnessIncreasing"]),
        (0.05, ["Equalize", "PosterizeIncreasing", "Invert"]),
    ],
}
# The parameter and the type of each key.
_KEYS: dict[str, tuple[str, Any]] = {
    "m": ("magnitude", float),
    "n": ("num_layers", int),
    "p": ("prob", float),
    "mstd": ("magnitude_std", float),
    "mmax": ("magnitude_max", float),
    "inc": ("increasing", lambda text: int(text) != 0),
}


def _read_section(section: str, is_random: bool) -> dict[str, Any]:
    if is_random and (groups := _OPERATIONS.get(section[1:])) and section[0] == "t":
        return {
            "ops": [name for _, names in groups for name in names],
            "weights": [weight for weight, names in groups for _ in names if weight],
        }
    found = re.fullmatch(r"([a-z]+)(\d.*)", section)
    if not found or found[1] not in (_KEYS if is_random else ["mstd"]):
        known = "m, n, p, mstd, mmax or inc followed by a number, or t3a, t3aw or tweights"
        expected = known if is_random else "mstd followed by a number"
        raise ValueError(f"unknown option {section!r:.80}. Expected {expected}")
    name, convert = _KEYS[found[1]]
    return {name: convert(found[2])}


def read_policy(config: str, **common: Any) -> T.Transform:
    """Returns the transform for a string such as "rand-m9-mstd0.5-inc1" or "original-mstd0.5"."""
    name, *sections = config.split("-")
    try:
        if name == "augmix":
            raise ValueError("presets.timm does not support AugMix")
        for section in sections:
            common |= _read_section(section, name == "rand")
        return T.TimmRandAugment(**common) if name == "rand" else T.TimmAutoAugment(name, **common)
    except ValueError as error:
        raise ValueError(f"auto_augment={config!r:.80}: {error}") from None
