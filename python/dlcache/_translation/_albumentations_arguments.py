"""What all of Albumentations' steps share: their attributes, their `p`, and OpenCV's constants."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dlcache import transforms as T
from dlcache._translation._results import ImageState, Translation
from dlcache._translation._rules import Result, Rules, require
from dlcache.transforms._base import sometimes

# What every step or pipeline may hold, besides the parameters of its own kind.
SHARED = (
    "applied_in_replay", "check_each_transform", "deterministic", "invalid_args", "is_check_args",
    "is_check_shapes", "main_compose", "p", "params", "processors", "py_random",
    "random_generator", "replay_mode", "save_applied_params", "save_key", "seed", "strict",
)  # fmt: skip
any_rule = Rules("albumentations", shared=" ".join(SHARED))

# These are keyed by OpenCV's INTER_ and BORDER_ constants.
FILTERS = {0: "nearest", 1: "bilinear", 2: "bicubic", 5: "bilinear", 6: "nearest-exact"}
_PADDING_MODES = {0: "constant", 1: "edge", 2: "symmetric", 4: "reflect"}

_Steps = Callable[[Any, ImageState], Sequence[T.Transform]]


def require_plain(step: Any) -> None:
    """Refuses a step that records or replays its draws, or gives some fields other roles."""
    require(not step.replay_mode and not step._additional_targets)
    require(not getattr(step, "deterministic", False))
    require(not getattr(step, "save_applied_params", False))


def rule(classes: str, parameters: str = "") -> Callable[[_Steps], _Steps]:
    """Enters a function that gives the native steps for when a step runs, and adds its `p`."""

    def enter(steps_for: _Steps) -> _Steps:
        @any_rule(classes, parameters)
        def with_probability(step: Any, state: ImageState) -> Result:
            require_plain(step)
            steps = list(steps_for(step, state))
            if steps and step.p != 1:
                steps = sometimes(step.p, steps[0] if len(steps) == 1 else T.Compose(steps))
            return Translation(steps, "numpy")

        return steps_for

    return enter


def one_of(steps: Sequence[T.Transform], weights: Sequence[float] | None = None) -> T.Transform:
    return steps[0] if len(steps) == 1 else T.RandomChoice(steps, weights)


def filter_name(step: Any, state: ImageState) -> str:
    if state.kinds & {"mask", "dense"}:
        require(FILTERS[step.mask_interpolation].startswith("nearest"))
    require(getattr(step, "area_for_downscale", None) is None)
    return FILTERS[step.interpolation]


def fills(step: Any, state: ImageState) -> dict[str, Any]:
    """Returns `fill`, and `mask_fill` if a mask is loaded."""
    # OpenCV gives 0 to the channels that have no number, and only a float is repeated for them.
    is_whole = isinstance(step.fill, float) or np.size(step.fill) == state.channels
    require(is_whole or not np.any(step.fill))
    if "mask" not in state.kinds:
        return {"fill": step.fill}
    return {"fill": step.fill, "mask_fill": round(np.ravel(step.fill_mask)[0].item())}


def padding(step: Any, state: ImageState) -> dict[str, Any]:
    """Returns `padding_mode` and the fills."""
    mode = _PADDING_MODES[step.border_mode]
    if mode in ("symmetric", "reflect"):
        # Albumentations mirrors the labels too.
        require(not state.kinds & {"boxes", "keypoints"})
    return fills(step, state) if mode == "constant" else {"padding_mode": mode}
