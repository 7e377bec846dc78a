"""from_torch on Hugging Face datasets."""

import functools
import random

import datasets
import numpy as np
import pytest
import torch
from torch_loaders import assert_same, check, converted, in_python, photo
from torchvision import transforms as v1

import dlcache

SMALL = v1.Compose([v1.Resize((24, 32)), v1.ToTensor()])


@pytest.fixture(scope="module")
def table():
    images = [photo(n, (50, 40)).convert("L" if n == 2 else "RGB") for n in range(9)]
    return datasets.Dataset.from_dict({"image": images, "label": list(range(9))})


def add_pixels(batch, steps=None):
    batch["pixel_values"] = [(steps or SMALL)(image.convert("RGB")) for image in batch["image"]]
    return batch


def stack(samples):
    pixels = torch.stack([sample["pixel_values"] for sample in samples])
    return {"pixel_values": pixels, "labels": torch.tensor([sample["label"] for sample in samples])}


def enclosing(steps):
    def prepare(batch):
        pixels = [steps(image.convert("RGB")) for image in batch["image"]]
        return {"pixel_values": pixels, "label": batch["label"]}

    return prepare


class Preparer:
    def __init__(self):
        self.steps = SMALL

    def __call__(self, batch):
        return enclosing(self.steps)(batch)


@pytest.mark.parametrize(
    "function",
    [add_pixels, functools.partial(add_pixels, steps=SMALL), enclosing(SMALL), Preparer()],
    ids=["global", "partial", "closure", "object"],
)
def test_the_compose_that_the_function_calls_runs_natively(table, function):
    loader = check(table.shuffle(seed=0).with_transform(function), collate_fn=stack)
    assert loader.steps() == [("Resize", "native"), ("ToTensor", "native")]


def test_the_image_column_is_still_there_for_a_collate_fn_that_uses_it(table):
    ours, original = converted(table.with_transform(add_pixels), 9, collate_fn=list)
    for mine, theirs in zip(*ours, *original, strict=True):
        assert mine["image"].size == theirs["image"].size
        assert_same(mine, theirs, atol=1e-6)
    with pytest.raises(TypeError, match="default_collate"):
        next(iter(converted(table.with_transform(add_pixels))[0]))


def test_a_format_or_none(table):
    colour = table.select([0, 1, 3, 4, 5])
    assert in_python(check(colour.with_format("torch"))) == []
    check(colour.with_format("numpy"))
    check(table.with_format("torch"), collate_fn=list)


def test_a_function_without_steps_has_its_result_cached(table):
    def process(batch):
        pixels = [np.array(image.convert("RGB"), np.float32) / 7 for image in batch["image"]]
        return batch | {"pixel_values": torch.tensor(np.stack(pixels)).permute(0, 3, 1, 2)}

    assert check(table.with_transform(process), collate_fn=stack).steps() == []


def test_set_transform_between_epochs_is_followed(table):
    dataset = table.with_transform(enclosing(SMALL))
    loader = check(dataset)
    dataset.set_transform(enclosing(v1.Compose([v1.Resize((30, 10)), v1.PILToTensor()])))
    assert_same(list(loader), list(torch.utils.data.DataLoader(dataset, 4)))


def test_a_function_that_is_random_itself_or_that_mixes_samples_is_refused(table):
    def flipping(batch):
        images = [image.rotate(random.choice([0, 180])) for image in batch["image"]]
        return enclosing(SMALL)(batch | {"image": images})

    def centring(batch):
        made = enclosing(SMALL)(batch)
        return made | {"label": [label - min(batch["label"]) for label in batch["label"]]}

    with pytest.raises(dlcache.Error, match="into a Compose that its `with_transform` function"):
        converted(table.with_transform(flipping))
    with pytest.raises(dlcache.Error, match=r"other samples of its batch.*`collate_fn`"):
        converted(table.with_transform(centring))
