"""Decides whether a dataset's calls of its transforms are lists of steps that a loader can run."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from dlcache._from_torch.forms import Form
from dlcache._from_torch.layout import Layout, Link
from dlcache._from_torch.structures import Place, leaves
from dlcache._translation import ImageState, library_of

_POSITIONAL: Place = (0, 0)


class NotNativeError(Exception):
    """Its text is a clause that says why the samples are made in Python."""


@dataclasses.dataclass
class Chain:
    """Transforms that the image goes through one after another."""

    transforms: list[Any]
    # This is the number of the last call, or None if there is no transform.
    last_call: int | None = None
    # This names the field at each place of the last call's result.
    results: dict[Place, str] = dataclasses.field(default_factory=lambda: {(): "image"})


def first_state(layout: Layout) -> ImageState:
    forms = dict(layout.forms)
    image = forms.pop("image")
    return ImageState(image.kind, image.dtype, image.channels, frozenset(forms))


def steps_in(transform: Any) -> Iterator[Any]:
    """Yields the transform, and all the steps that it contains."""
    yield transform
    inner = getattr(transform, "transforms", ()) if library_of(transform) else ()
    for step in inner:
        yield from steps_in(step)


def chains_of(layout: Layout, transforms: Sequence[Any], arguments: Sequence[Any]) -> list[Chain]:
    """Returns one chain for each view of the image. `arguments` are the skeletons of the inputs."""
    if not layout.calls:
        return [Chain([])]
    forms = dict(layout.forms)
    chains: list[Chain] = []
    for number, ((transform, links), inputs) in enumerate(
        zip(layout.calls, arguments, strict=True)
    ):
        step = transforms[transform]
        if len(leaves(inputs)) != len(links):
            raise NotNativeError(
                "the transform receives other values besides an image and an integer mask"
            )
        if any(link.conversion for link in links):
            raise NotNativeError("the dataset converts the image between two of its transforms")
        sources = [link.source for link in links]
        earlier = next((chain for chain in chains if [chain.last_call] == sources), None)
        results = _results(step, links, forms)
        if earlier is not None and earlier.results.get(links[0].inner) == "image":
            if len(earlier.results) > 1:
                raise NotNativeError("only one of the dataset's transforms receives the mask")
            earlier.transforms.append(step)
            earlier.last_call, earlier.results = number, results
        elif set(sources) == set(forms) and len(sources) == len(forms):
            chains.append(Chain([step], number, results))
        else:
            raise NotNativeError("the image and the mask go through different transforms")
    if not {link.source for link in layout.outputs} <= {chain.last_call for chain in chains}:
        raise NotNativeError(
            "the dataset also returns the image from between two of its transforms"
        )
    return chains


def _results(step: Any, links: Sequence[Link], forms: dict[str, Form]) -> dict[Place, str]:
    """A loader must call the step as the dataset does, so that is known only for some calls."""
    names = {link.place: "mask" if link.source == "mask" else "image" for link in links}
    image = forms["image"]
    if library_of(step) == "albumentations":
        if image.axis != -3 and all(place == (1, name) for place, name in names.items()):
            return {(name,): name for name in names.values()}
    elif image.kind == "pil" or image.axis == (-3 if image.kind == "tensor" else -1):
        if names == {_POSITIONAL: "image"} and getattr(image.subclass, "__name__", "") != "Mask":
            return {(): "image"}
        is_v2 = all(library_of(one) == "torchvision.v2" for one in steps_in(step))
        mask = forms.get("mask", image)
        if is_v2 and getattr(mask.subclass, "__name__", "") == "Mask":
            # v2 returns several arguments as a tuple, and a single one as it is.
            start = 1 if any(place[1] for place in names) else 2
            return {place[start:]: name for place, name in names.items()}
    raise NotNativeError(
        "the dataset calls its transform with arguments that the native loader cannot reproduce"
    )
