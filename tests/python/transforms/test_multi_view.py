"""Several views of each sample, and lightly's recipes."""

import os

import numpy as np
import pytest
import torch
from distributions import agree, describe_images, many, seed_references, textured_image
from PIL import Image
from samples import contents, image_dataset, noise
from scenes import LABELLED, labelled_sample, moved, write

import dlcache
from dlcache import presets
from dlcache import transforms as T
from dlcache.torch import DataLoader

CROP = T.RandomResizedCrop(24)
PICTURE = textured_image(60, 80)


def first(data, steps, **options):
    return dlcache.Loader(data, 4, transforms=steps, seed=0, **options).peek()


def test_each_view_has_what_its_steps_give_alone(photos):
    lists = [[T.Resize((20, 30))], [T.CenterCrop(16), T.Grayscale(), T.ToDtype("float16")]]
    batch = first(photos, [T.MultiView(lists)])
    assert list(batch) == ["image", "label", "index"]
    assert batch["label"].tolist() == [0, 1, 2, 3]
    for view, steps in zip(batch["image"], lists, strict=True):
        expected = first(photos, steps)["image"]
        assert (view.dtype, view.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize(
    ("steps", "are_equal"),
    [
        ([CROP, T.MultiView([[], []])], True),
        ([T.MultiView([CROP, CROP])], False),
        ([T.MultiView([[], []]), CROP], False),
        ([T.Compose([T.MultiView([[], []])]), T.RandomApply([CROP], 1)], False),
        ([CROP, T.MixBatch(num_classes=50), T.RandomErasing(1), T.MultiView([[], []])], True),
        ([CROP, T.MixBatch(num_classes=50), T.MultiView([[], []]), T.RandomErasing(1)], False),
        ([CROP, T.MultiView([[], []]), T.MixBatch(num_classes=50)], False),
    ],
)
def test_only_the_steps_before_it_share_their_draws(photos, steps, are_equal):
    assert np.array_equal(*first(photos, steps)["image"]) == are_equal


def test_labels_that_transforms_change_come_for_each_view(tmp_path):
    schema = LABELLED | {"label": dlcache.fields.Label()}
    samples = [labelled_sample(60, 70, i) | {"label": i} for i in range(4)]
    data = write(tmp_path, samples, schema)
    steps = [T.MultiView([[T.RandomCrop(30)], [T.RandomCrop(40), T.RenderPolygons()]])]
    batch = first(data, steps, matrix=True)
    assert {name for name, value in batch.items() if not isinstance(value, list)} == {
        "label",
        "index",
    }
    assert batch["instance_masks"][0] is None
    assert batch["instance_masks"][1].shape == (len(batch["boxes"][1]), 40, 40)
    for view in range(2):
        count = batch["instance_offsets"][view][1]
        stored = samples[0]["keypoints"][batch["categories"][view][:count], :, :2]
        expected = moved(stored, batch["matrix"][view][0])
        np.testing.assert_allclose(batch["keypoints"][view][:count, :, :2], expected, atol=1e-3)


@pytest.mark.parametrize("codec", ["packed", "zstd", "jpeg"])
@pytest.mark.parametrize("cache", ["ram", "disk"])
def test_views_that_share_a_decode_equal_those_of_the_decoded_pixels(tmp_path, codec, cache):
    rng = np.random.default_rng(0)
    images = [noise(rng, (*rng.integers(90, 700, 2), 3)) for _ in range(8)]
    data = dlcache.Dataset(image_dataset(tmp_path / codec, images, codec).path, cache=cache)
    raw = image_dataset(tmp_path / "raw", [sample["image"] for sample in data])
    small = T.RandomCrop(9)
    for views in (
        [CROP, [T.RandomRotation(40), CROP], CROP],
        [small, small],
        [[CROP, T.CutMix(1, 8)], CROP],
    ):
        ours, expected = (
            [
                contents([dict(enumerate(batch["image"]))])
                for batch in dlcache.Loader(own, 4, transforms=[T.MultiView(views)], seed=0)
            ]
            for own in (data, raw)
        )
        assert ours == expected


def test_ten_views_read_no_more_from_disk_than_the_whole_image(tmp_path):
    images = [noise(np.random.default_rng(i), (200, 300, 3)) for i in range(8)]
    data = dlcache.Dataset(image_dataset(tmp_path, images, "packed").path, cache="disk")

    def bytes_read(steps):
        loader = dlcache.Loader(data, 8, transforms=steps, seed=0, num_workers=0)
        list(loader)
        return loader.stats()["bytes_read"]

    assert 0 < bytes_read(presets.dino(32, 16, 8)) <= bytes_read([])


def test_a_map_gets_and_returns_lists(photos):
    def swap(sample, rng):
        assert [view.shape for view in sample["image"]] == [(24, 24, 3), (8, 8, 3)]
        return sample | {"image": sample["image"][::-1]}

    steps = [T.MultiView([CROP, T.RandomCrop(8)])]
    plain, mapped = first(photos, steps), first(photos, steps, map=swap)
    assert [view.tolist() for view in mapped["image"]] == [
        view.tolist() for view in plain["image"][::-1]
    ]
    with pytest.raises(ValueError, match="received 2 views of 'image', but returned 1"):
        first(photos, steps, map=lambda sample, rng: {"image": sample["image"][:1]})


def test_a_loader_can_gain_views_and_be_rebuilt_with_them(photos):
    loader = DataLoader(photos, 4, transforms=[CROP], seed=0, device={"image": "cpu"})
    loader.set_transforms(presets.dino(32, 16, local_views=3))
    images = loader.peek()["image"]
    assert [view.shape[-1] for view in images] == [32, 32, 16, 16, 16]
    assert all(map(torch.equal, images, DataLoader.from_config(loader.config()).peek()["image"]))


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([T.RandomApply([T.MultiView([CROP])])], "cannot be inside RandomApply"),
        ([T.MultiView([T.MultiView([CROP])])], "can appear only once"),
        ([T.MultiView([T.ToDtype("bfloat16"), T.ToDtype("float32")])], "NumPy has no bfloat16"),
    ],
)
def test_views_that_cannot_work_are_refused(photos, steps, words):
    with pytest.raises(ValueError, match=words):
        first(photos, steps)


def lightlys(name):
    os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"  # Otherwise importing it asks a server.
    from lightly import transforms

    if name == "simclr":
        return transforms.SimCLRTransform(32)
    if name == "byol":
        views = transforms.BYOLView1Transform(32), transforms.BYOLView2Transform(32)
        return transforms.BYOLTransform(*views)
    return transforms.DINOTransform(32, local_crop_size=16, n_local_views=1)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("simclr", presets.simclr(32), presets.simclr(32, cj_strength=0.5)),
        ("byol", presets.byol(32), presets.byol(32, min_scale=0.4)),
        ("dino", presets.dino(32, 16, 1), presets.dino(32, 16, 1, local_scale=(0.2, 0.6))),
    ],
)
def test_a_preset_draws_each_view_as_lightlys_does(tmp_path, name, right, wrong):
    data = image_dataset(tmp_path, [PICTURE])
    reference, given = lightlys(name), Image.fromarray(PICTURE)
    seed_references()
    views = zip(*(reference(given) for _ in range(500)), strict=True)
    theirs = np.hstack([describe_images(torch.stack(view)) for view in views])
    for steps in (right, wrong):
        ours = np.hstack([describe_images(view) for view in many(data, steps, 2000)["image"]])
        assert agree(ours, theirs, blur=0.01) == (steps is right)
