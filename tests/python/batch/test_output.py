"""The structure of a batch: `output=` and `collate_fn=`."""

import collections
import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import default_collate
from torchvision import transforms as v1
from torchvision.transforms import v2

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

CROP = [T.CenterCrop(16), T.ToDtype("float32", scale=True)]


def test_output_gives_a_tuple_a_dict_with_other_keys_or_one_array(photos):
    plain = DataLoader(photos, 8, transforms=CROP).peek()
    for output, expected in [
        (("image", "label"), (plain["image"], plain["label"])),
        (["index"], (plain["index"],)),
        ({"x": "image", "y": "label"}, {"x": plain["image"], "y": plain["label"]}),
        ("image", plain["image"]),
    ]:
        loader = DataLoader(photos, 8, transforms=CROP, output=output)
        rebuilt = DataLoader.from_config(json.loads(json.dumps(loader.config())))
        for batch in (loader.peek(), next(iter(loader)), rebuilt.peek()):
            assert type(batch) is type(expected)
            torch.testing.assert_close(batch, expected)


def test_a_loader_takes_torchs_subsets_and_concatenations_of_datasets(photos):
    part = torch.utils.data.random_split(photos, [5, 45])[0]
    joined = torch.utils.data.ConcatDataset([part, photos[:2]])
    labels = DataLoader(joined, 7, fields=["label"], output="label").peek()
    assert labels.tolist() == [*part.indices, 0, 1]


def test_output_may_name_views_offsets_strings_and_what_a_map_adds(photos, every_kind):
    views = T.MultiView([[T.CenterCrop(8)], [T.CenterCrop(4)]])
    (images,) = DataLoader(photos, 2, transforms=views, output=["image"]).peek()
    assert [image.shape[-1] for image in images] == [8, 4]
    output = ("boxes", "instance_offsets", "caption")
    loader = dlcache.Loader(every_kind, 3, fields=["boxes", "caption"], output=output)
    boxes, offsets, captions = loader.peek()
    assert (len(boxes), offsets.tolist(), captions[1]) == (3, [0, 0, 1, 3], "고양이 ")
    loader = DataLoader(photos, 2, map=lambda sample, rng: {"two": 2}, output="two")
    assert loader.peek().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"output": ("image", "labels")}, ValueError, "'labels', but the batch has only"),
        ({"output": {"image": "pixel_values"}}, ValueError, "The new keys come first"),
        ({"output": {"image", "label"}}, TypeError, "output must be names"),
        ({"collate_fn": "stack"}, TypeError, "collate_fn must be a function"),
        ({"collate_fn": list, "device": {"image": "cpu"}}, ValueError, "must be a single device"),
    ],
)
def test_a_wrong_structure_is_refused_when_the_loader_is_made(photos, options, error, words):
    with pytest.raises(error, match=words):
        DataLoader(photos, 2, **options)


@pytest.mark.parametrize("output", [None, ("image", "label"), {"pixel_values": "image"}])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torchs_default_collate_gives_the_batches_of_the_native_one(photos, output, dtype):
    options = {"transforms": [T.RandomCrop(16), T.ToDtype(dtype)], "seed": 1, "output": output}
    found = list(DataLoader(photos, 16, True, collate_fn=default_collate, **options))
    torch.testing.assert_close(found, list(DataLoader(photos, 16, True, **options)))


def test_collate_fn_takes_samples_as_torchs_datasets_give_them(every_kind):
    names = ["image", "label", "boxes", "caption"]
    loader = DataLoader(every_kind, 5, fields=names, output=names, collate_fn=list)
    samples = [sample for batch in loader for sample in batch]
    for (image, label, boxes, caption), stored in zip(samples, every_kind, strict=True):
        assert (type(label), label, caption) == (int, stored["label"], stored["caption"])
        assert image.is_contiguous()
        np.testing.assert_array_equal(image.permute(1, 2, 0), stored["image"])
        assert torch.equal(boxes, torch.from_numpy(stored["boxes"]))


def test_collate_fn_follows_a_map_and_takes_whatever_a_last_step_returns(photos):
    def darken(sample, _):
        return None if sample["label"] == 1 else sample | {"image": sample["image"][::-1] // 2}

    options = {"transforms": T.CenterCrop(8), "map": darken, "seed": 0}
    found = DataLoader(photos, 4, collate_fn=default_collate, **options).peek()
    torch.testing.assert_close(found, DataLoader(photos, 4, **options).peek())

    def describe(image):
        return collections.Counter(str(image.size)), v1.ToTensor()(image)[1:, 3:]

    samples = DataLoader(photos, 4, transforms=describe, output="image", collate_fn=list).peek()
    for found, stored in zip(samples, photos, strict=False):
        expected = describe(Image.fromarray(stored["image"]))
        assert found[0] == expected[0]
        assert torch.equal(found[1], expected[1])


def test_the_draws_of_collate_fn_resume_exactly_and_leave_the_programs_alone(photos):
    def make():
        mix = v2.MixUp(num_classes=50)
        options = {"transforms": CROP, "output": ("image", "label"), "seed": 0}
        return DataLoader(photos, 10, collate_fn=lambda b: mix(*default_collate(b)), **options)

    before = torch.get_rng_state()
    loader, resumed = make(), make()
    batches = iter(loader)
    first = next(batches)
    resumed.load_state_dict(loader.state_dict())
    rest = list(batches)
    torch.testing.assert_close(list(resumed), rest)
    shares = [labels.max().item() for _, labels in [first, *rest, *loader]]
    assert len(set(shares)) == 10
    assert torch.equal(torch.get_rng_state(), before)
    with pytest.raises(ValueError, match="Pass collate_fn= to from_config"):
        DataLoader.from_config(loader.config())
