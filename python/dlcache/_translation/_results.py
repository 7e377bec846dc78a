"""What a translation starts from, and what it gives."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from dlcache import transforms as T

Form = Literal["pil", "tensor", "numpy"]
Library = Literal["torchvision", "torchvision.v2", "timm", "albumentations"]


@dataclass(frozen=True)
class ImageState:
    """What the image would be at one place in the user's list.

    Attributes:
        form: Whether it is a Pillow image, a tensor with its channels first, or an array.
        dtype: Its dtype after the steps so far, such as "uint8".
        channels: Its number of channels.
        kinds: The loaded kinds that follow geometry: "mask", "dense", "boxes", "keypoints" and
            "polygons".
        scaled_bytes: Whether it is a float image that native steps have made from uint8 by
            dividing by 255, as after `ToTensor`. The libraries clip the result of a colour step to
            [0, 1], and native steps clip only uint8, so no other float image has native colours.
        has_noise: Whether a native step has erased with noise, which a later native step would
            clip to the stored dtype if it moved or changed pixels.
    """

    form: Form
    dtype: str
    channels: int
    kinds: frozenset[str]
    scaled_bytes: bool = False
    has_noise: bool = False

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    def after(self, translation: "Translation") -> "ImageState":
        """Returns the state that follows a translated step. After a Python step, make a new one."""
        state = replace(self, form=translation.form)
        for step in translation.steps:
            if isinstance(step, T.ToDtype):
                scaled = state.scaled_bytes or (state.dtype == "uint8" and step.scale)
                is_float = step.dtype != "uint8"
                state = replace(state, dtype=step.dtype, scaled_bytes=scaled and is_float)
            elif isinstance(step, T.Normalize):
                state = replace(state, scaled_bytes=False)
            elif isinstance(step, T.Grayscale):
                state = replace(state, channels=step.num_output_channels)
            elif isinstance(step, T.RandomErasing) and step.value == "random":
                state = replace(state, has_noise=True)
        return state


@dataclass(frozen=True)
class Translation:
    """The native steps for one step, which may be none, and the image's form after it."""

    steps: list[T.Transform]
    form: Form


@dataclass(frozen=True)
class Container:
    """A step that only runs other steps.

    Attributes:
        kind: Whether it runs them as `T.Compose`, `T.RandomApply` or `T.RandomChoice` does.
        members: The steps, which are not yet translated. One may be a container itself.
        p: The probability for "apply", or the weights for "choice", where None means even odds.
        last: Native steps that follow the members, such as the filters of Albumentations' boxes.
    """

    kind: Literal["compose", "apply", "choice"]
    members: list[Any]
    p: Any = None
    last: list[T.Transform] = field(default_factory=list)
