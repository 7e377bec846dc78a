"""Runs a library's pipeline as it is, and as its translation."""

import numpy as np
import torch
from distributions import agree, describe_images, seed_references
from PIL import Image

from dlcache import transforms as T
from dlcache._translation import ImageState, library_of, open_container, translate
from dlcache.torch import DataLoader


def state_of(form="pil", dtype="uint8", channels=3, kinds=(), **more):
    return ImageState(form, dtype, channels, frozenset(kinds), **more)


def native(step, state):
    """Returns the native steps for a step or a container, and the state after them."""
    if isinstance(step, T.Transform):
        return [step], state
    container = open_container(step, state)
    if container is None:
        translation = translate(step, state)
        assert translation is not None, f"{step!r} is not translated"
        return translation.steps, state.after(translation)
    members = []
    for member in container.members:
        steps, state = native(member, state)
        members.append(T.Compose(steps))
    if container.kind != "compose":
        members = [
            (T.RandomApply if container.kind == "apply" else T.RandomChoice)(members, container.p)
        ]
    return [*members, *container.last], state


def ours(data, step, state, count=1):
    """Returns a batch with `count` draws of the dataset's first sample."""
    steps, _ = native(step, state)
    loader = DataLoader(data.subset([0] * count), count, transforms=steps, seed=0, num_workers=0)
    return next(iter(loader))


def in_form(image, form):
    image = np.array(image)
    if form == "pil":
        return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
    return torch.from_numpy(image).permute(2, 0, 1) if form == "tensor" else image


def planes(image):
    """Returns an image of any form as an array with its channels first."""
    if isinstance(image, torch.Tensor):
        return image.numpy()
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def theirs(data, step, form):
    image = in_form(data[0]["image"], form)
    is_named = library_of(step) == "albumentations"
    return planes(step(image=image)["image"] if is_named else step(image))


def difference(data, step, form):
    """Returns how far each value of the translation's result is from the step's own."""
    image = data[0]["image"]
    found = ours(data, step, state_of(form, image.dtype.name, image.shape[2]))["image"][0].numpy()
    expected = theirs(data, step, form)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    return np.abs(found.astype(float) - expected)


def assert_same_draws(data, step, form, unlike, blur=0.6):
    """A step's results are distributed as those of its translation, and not as another's."""
    seed_references()
    if library_of(step) == "albumentations":
        step.set_random_seed(0)
    expected = describe_images([theirs(data, step, form) for _ in range(200)])
    for translated in (step, unlike):
        found = ours(data, translated, state_of(form), 600)["image"].numpy()
        assert agree(describe_images(found), expected, blur) == (translated is step)
