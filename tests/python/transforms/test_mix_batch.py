"""Mixing within a batch, smoothing and the erasing that follows them, against timm."""

import numpy as np
import pytest
import torch
from distributions import agree, many, seed_references
from samples import contents, image_dataset, noise
from scenes import labelled_sample, write
from timm.data import Mixup
from timm.data.random_erasing import RandomErasing

import dlcache
from dlcache import presets, views
from dlcache import transforms as T
from dlcache.torch import DataLoader

COUNT = 8
FLAT = [np.full((20, 27, 3), 30 * i, "uint8") for i in range(COUNT)]
NORMALISED = presets.imagenet()[2:]


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return image_dataset(tmp_path_factory.mktemp("flat"), FLAT)


def mix(**options):
    return T.MixBatch(**{"label_smoothing": 0, "num_classes": COUNT} | options)


@pytest.mark.parametrize("size", [8, 7, 1])
@pytest.mark.parametrize("codec", ["raw", "packed"])
def test_a_sample_is_blended_with_its_mirror_in_the_batch_as_that_was_augmented(
    tmp_path, size, codec
):
    rng = np.random.default_rng(0)
    data = image_dataset(tmp_path, [noise(rng, (40 + i, 50, 3)) for i in range(COUNT)], codec)
    steps = [T.RandomResizedCrop(24), T.TimmRandAugment()]
    plain = dlcache.Loader(data, size, transforms=steps, seed=1).peek()["image"].astype(float)
    mixed = dlcache.Loader(data, size, transforms=[*steps, mix(mode="elem")], seed=1).peek()
    weights = mixed["label"][:, :size]
    assert np.array_equal(weights > 0, np.eye(size) + np.eye(size)[::-1] > 0)
    assert np.abs(np.tensordot(weights, plain, 1) - mixed["image"]).max() <= 0.51


def describe_mixing(images, labels):
    """Returns how the first two samples and the last were mixed, and how alike that was."""
    images, labels = np.asarray(images, float)[:, 0].round(), np.asarray(labels)
    pasted = images[0] == 30 * (COUNT - 1)
    shares = labels.diagonal()
    sides = [pasted.any(0).sum(), pasted.any(1).sum(), pasted[0].any(), pasted[:, -1].any()]
    alike = [np.isclose(shares[0], shares[1]), np.isclose(shares[0], shares[-1])]
    return [100 * shares[0], 1000 * labels[0, 1], images[0].mean(), *sides, *(9 * x for x in alike)]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ({}, {"label_smoothing": 0.05}),
        ({"mixup_alpha": 0.8, "cutmix_alpha": 1.0}, {"switch_prob": 0.7}),
        ({"mixup_alpha": 0.0, "cutmix_alpha": 2.0, "mode": "pair"}, {"mode": "elem"}),
        ({"mixup_alpha": 0.4, "prob": 0.6, "mode": "elem"}, {"mixup_alpha": 2.0}),
        ({"cutmix_minmax": (0.2, 0.8), "switch_prob": 0.9}, {"cutmix_minmax": (0.2, 0.6)}),
    ],
)
def test_mixing_draws_as_timms_does(flat, right, wrong):
    seed_references()
    reference = Mixup(**right, num_classes=COUNT)
    images = torch.tensor(np.stack(FLAT)).permute(0, 3, 1, 2).float()
    theirs = [describe_mixing(*reference(images.clone(), torch.arange(COUNT))) for _ in range(800)]
    for options in (right, right | wrong):
        steps = [T.MixBatch(**options, num_classes=COUNT)]
        loader = dlcache.Loader(flat.subset([*range(COUNT)] * 800), COUNT, transforms=steps, seed=0)
        ours = [describe_mixing(batch["image"], batch["label"]) for batch in loader]
        assert agree(ours, theirs, blur=0.5) == (options is right)


def test_smoothing_alone_changes_only_the_labels(flat):
    batch = dlcache.Loader(flat, COUNT, transforms=[mix(mixup_alpha=0, label_smoothing=0.2)]).peek()
    assert np.array_equal(batch["image"], np.stack(FLAT).transpose(0, 3, 1, 2))
    logits = torch.randn(COUNT, COUNT, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.cross_entropy(logits, torch.arange(COUNT), label_smoothing=0.2)
    ours = torch.nn.functional.cross_entropy(logits, torch.from_numpy(batch["label"]))
    assert ours.item() == pytest.approx(expected.item())


def test_masks_and_instances_follow_a_pasted_patch(tmp_path):
    samples = [labelled_sample(40, 50, i) | {"mask": np.full((40, 50), i)} for i in range(4)]
    data = write(tmp_path, samples)
    steps = [T.MixBatch(0, cutmix_minmax=(0.6, 0.9), mode="elem"), T.PadInstances(12)]
    batch = dlcache.Loader(data, 4, transforms=steps, seed=0).peek()
    sources = np.stack([sample["image"] for sample in samples])
    for i, mask in enumerate(batch["mask"]):
        assert set(np.unique(mask)) == {i, 3 - i}
        assert np.array_equal(
            batch["image"][i].transpose(1, 2, 0), sources[(mask, *np.indices(mask.shape))]
        )
        assert 3 - i in batch["categories"][i] // 100
    with pytest.raises(ValueError, match=r"masks cannot be blended\. Set mixup_alpha=0"):
        dlcache.Loader(data, 4, transforms=[T.MixBatch()])


def test_all_frames_of_a_clip_are_mixed_and_erased_alike(tmp_path):
    schema = {"image": dlcache.fields.Image(), "video": dlcache.fields.Array("int64", ())}
    frames = [{"image": FLAT[i // 3 * 2 + 1], "video": i // 3} for i in range(9)]
    clips = views.Clips(write(tmp_path, frames, schema), 3)
    steps = [T.MixBatch(1, 1, mode="elem"), T.RandomErasing(1)]
    images = dlcache.Loader(clips, 3, transforms=steps, seed=0).peek()["image"]
    assert (images == images[:, :1]).all()
    assert [set(np.unique(clip)) == {0, 30 + 60 * i} for i, clip in enumerate(images)] == [
        False,
        True,
        False,
    ]


def test_batches_do_not_depend_on_the_workers_or_on_reading_from_disk(photo_caches):
    steps = presets.timm(
        64,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="random",
        re_prob=0.5,
        re_mode="pixel",
        mixup_alpha=0.8,
        cutmix_alpha=1.0,
        num_classes=50,
    )

    def epoch(codec, cache, workers):
        data = dlcache.Dataset(photo_caches[codec], cache=cache)
        return contents(
            dlcache.Loader(data, 15, True, transforms=steps, seed=0, num_workers=workers)
        )

    assert epoch("raw", "ram", 0) == epoch("raw", "ram", 2) == epoch("zstd", "disk", 2)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([T.RandomApply([mix()])], "cannot be inside RandomApply"),
        (
            [mix(), T.MixUp(num_classes=COUNT)],
            "must come before MixBatch, ResizeBatch and PadBatch",
        ),
        ([T.PadBatch(), T.RandomHorizontalFlip()], "must come before PadBatch"),
    ],
)
def test_an_order_that_cannot_work_is_refused(flat, steps, words):
    with pytest.raises(ValueError, match=words):
        dlcache.Loader(flat, 2, transforms=steps)


def describe_erasing(images, plain):
    erased = np.abs(np.asarray(images) - plain) > 1e-5
    values = np.where(erased, images, 0)
    areas = erased[:, 0].sum((1, 2))
    sides = [erased[:, 0].any(axis).sum(1) for axis in (1, 2)]
    means = values[:, 2].sum((1, 2)) / np.maximum(areas, 1)
    return np.column_stack([areas, *sides, 20 * means, 20 * np.abs(values).max((1, 2, 3))])


@pytest.mark.parametrize(("mode", "count"), [("pixel", 1), ("rand", 1), ("const", 3)])
def test_erasing_draws_as_timms_does(flat, mode, count):
    seed_references()
    plain = many(flat, NORMALISED, 1500)["image"]
    theirs = RandomErasing(0.7, mode=mode, max_count=count, device="cpu")(torch.tensor(plain))
    for own in (count, 4 - count):
        step = presets.timm(re_prob=0.7, re_mode=mode, re_count=own)[-1]
        ours = describe_erasing(many(flat, [*NORMALISED, step], 1500)["image"], plain)
        assert agree(ours, describe_erasing(theirs, plain), blur=1) == (own == count)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
def test_erasing_noise_is_standard_normal_and_unclipped_in_every_format(flat, dtype, layout):
    steps = [T.Resize(200), T.ToDtype(dtype, scale=True), T.Normalize(0.5, (0.5, 1, 2))]
    erasing = T.RandomErasing(1, (0.3, 0.3), value="random")
    plain, erased = (
        DataLoader(flat, 2, transforms=steps + more, memory_format=layout, seed=0)
        .peek()["image"]
        .float()
        for more in ([], [erasing])
    )
    patch = (plain != erased).any(1)
    assert patch.float().mean().item() == pytest.approx(0.3, abs=0.01)
    for channel in range(3):
        values = erased[:, channel][patch]
        assert [values.mean().item(), values.std().item()] == pytest.approx([0, 1], abs=0.02)
        assert values.abs().max() > 3.5
