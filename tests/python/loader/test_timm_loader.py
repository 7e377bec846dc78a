"""`create_loader` against timm's own. tests/integrations/timm has its script, and several ranks."""

import inspect
import itertools
import pathlib
import random
import tarfile

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from scipy import stats
from timm.data import AugMixDataset, FastCollateMixup, ImageDataset, IterableImageDataset
from timm_folders import COLOURS, write_folder
from torchvision.datasets import ImageFolder

from dlcache.integrations import _notices
from dlcache.integrations.timm import create_loader
from dlcache.integrations.timm._validation import ValidationSampler

USUAL = {
    "input_size": (3, 32, 32),
    "batch_size": 8,
    "device": torch.device("cpu"),
    "num_workers": 0,
}
# With these, a batch holds shares of white.
UNNORMALISED = {"mean": (0, 0, 0), "std": (1, 1, 1)}
RECIPE = {"is_training": True, "auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "random"}
RECIPE |= {"re_prob": 0.5, "re_mode": "pixel", "re_count": 2}
# One level of 255 after normalising, which is what resizing may differ by.
LEVEL = 1.01 / 255 / 0.224


@pytest.fixture(autouse=True)
def own_caches(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path_factory.getbasetemp() / "timm caches"))
    _notices.notice.cache_clear()
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (timm mixes with it)
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("tinted"), 30)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("plain"), 30, plain=True)


def ours(dataset, **options):
    return create_loader(
        ImageDataset(dataset) if type(dataset) is str else dataset, **USUAL | options
    )


def both(make_dataset, **options):
    return ours(make_dataset(), **options), timm.data.create_loader(
        make_dataset(), **USUAL | options
    )


def mixing(**options):
    return FastCollateMixup(**{"mixup_alpha": 0.8, "cutmix_alpha": 1, "num_classes": 3} | options)


def assert_equal_batches(loader, stock, tolerance=LEVEL):
    assert len(loader) == len(stock)
    batches, expected = list(loader), list(stock)
    assert type(batches[0]) is type(expected[0])
    torch.testing.assert_close(batches, expected, rtol=0, atol=tolerance)


def assert_same_distributions(loader, stock, epochs=16):
    def measures(loader):
        batches = [batch for _ in range(epochs) for batch in loader]
        images, targets = (torch.cat(values) for values in zip(*batches, strict=True))
        found = {
            "red": images[:, 0].mean((1, 2)),
            "spread": images.std((1, 2, 3)),
            "roughness": images.diff().abs().mean((1, 2, 3)),
            "target": targets.view(len(targets), -1).amax(1),
        }
        return (type(batches[0]), images.shape, images.dtype, targets.shape, targets.dtype), found

    (form, found), (expected_form, expected) = measures(loader), measures(stock)
    assert form == expected_form
    for name, values in found.items():
        distance = stats.ks_2samp(values.numpy().round(3), expected[name].numpy().round(3))
        assert distance.statistic < 2.5 * np.sqrt(2 / len(values)), name


def test_the_signature_is_timms_and_short_side():
    *parameters, last = inspect.signature(create_loader).parameters.values()
    assert parameters == list(inspect.signature(timm.data.create_loader).parameters.values())
    assert last.name == "short_side"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_prefetcher": False, "interpolation": "bicubic"},
        {"crop_mode": "border", "use_multi_epochs_loader": True},
        {"crop_mode": "squash", "crop_pct": 1, "input_size": (3, 24, 40)},
    ],
)
def test_validation_is_native_and_gives_timms_batches(folder, options):
    loader, stock = both(lambda: ImageDataset(folder), **options)
    assert {place for _, place in loader.steps()} == {"native"}
    assert_equal_batches(loader, stock, 2 * LEVEL)
    assert not loader.mixup_enabled


@pytest.mark.parametrize(
    "options", [{"img_dtype": torch.bfloat16}, {"fp16": True}, {"img_dtype": torch.float64}]
)
def test_images_have_the_dtype_that_is_asked_for(folder, options):
    assert_equal_batches(*both(lambda: ImageDataset(folder), **options), 4 * LEVEL)


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("RGBA", 4)])
def test_images_have_the_datasets_mode(folder, mode, channels):
    loaders = both(lambda: ImageDataset(folder, input_img_mode=mode), input_size=(channels, 32, 32))
    assert_equal_batches(*loaders, 2 * LEVEL)


def test_the_prefetchers_device_gets_both_tensors(folder):
    images, labels = next(iter(ours(folder, device=torch.device("meta"))))
    assert images.is_meta
    assert labels.is_meta


@pytest.mark.parametrize("use_prefetcher", [True, False])
def test_the_recipe_is_native_and_has_timms_distributions(folder, use_prefetcher):
    collate = mixing(mode="elem") if use_prefetcher else None
    options = RECIPE | {"collate_fn": collate, "use_prefetcher": use_prefetcher}
    loader, stock = both(lambda: ImageDataset(folder), **options)
    assert {place for _, place in loader.steps()} == {"native"}
    assert len(loader) == len(stock) == 3
    assert_same_distributions(loader, stock)
    with pytest.raises(AssertionError, match="roughness"):
        assert_same_distributions(ours(folder, **options | {"re_prob": 0}), stock)


@pytest.mark.parametrize(
    "settings",
    [{}, {"mode": "pair", "cutmix_minmax": (0.2, 0.8)}, {"mode": "elem"}, {"mode": "half"}],
)
@pytest.mark.parametrize("switch", ["loader", "collate_fn"])
def test_targets_are_the_shares_of_the_pixels_until_mixing_is_off(plain, settings, switch):
    collate = mixing(**settings)
    loader = ours(plain, is_training=True, color_jitter=None, collate_fn=collate, **UNNORMALISED)

    def largest_shares():
        images, targets = (torch.cat(values) for values in zip(*loader, strict=True))
        shares = (targets - 0.1 / 3) / 0.9
        colours = shares @ torch.tensor(COLOURS / 255).float()
        torch.testing.assert_close(images.mean((2, 3)), colours, rtol=0, atol=0.005)
        return shares.amax(1)

    assert loader.mixup_enabled
    assert largest_shares().min() < 0.9
    (loader if switch == "loader" else collate).mixup_enabled = False
    assert not loader.mixup_enabled
    assert largest_shares().min() > 0.999


def test_a_policy_without_a_native_form_runs_in_python_between_native_steps(folder, caplog):
    options = RECIPE | {"auto_augment": "augmix-m5", "collate_fn": mixing(mode="elem")}
    loader, stock = both(lambda: ImageDataset(folder), **options)
    assert [name for name, place in loader.steps() if place == "python"] == ["AugMixAugment"]
    assert "run in Python: AugMixAugment" in caplog.text
    assert_same_distributions(loader, stock, 8)


def test_augmix_splits_start_with_the_clean_images(folder):
    options = RECIPE | {"num_aug_splits": 3, "re_split": True, "re_prob": 1}
    loader, stock = both(lambda: AugMixDataset(ImageDataset(folder), 3), **options)
    images, labels = next(iter(loader))
    assert labels.tolist() == 3 * labels[:8].tolist()
    is_erased = images.diff().abs().amax((1, 2, 3)) > 2
    assert is_erased.tolist() == [False] * 8 + [True] * 16
    assert_same_distributions(loader, stock, 6)


@pytest.mark.parametrize("use_prefetcher", [True, False])
def test_a_collate_fn_of_ones_own_gets_timms_samples(folder, use_prefetcher):
    def collate(samples):
        assert {(type(sample), type(sample[1])) for sample in samples} == {(tuple, int)}
        images, labels = zip(*samples, strict=True)
        return torch.stack(images).flip(3), torch.tensor(labels) + 1

    options = {"collate_fn": collate, "use_prefetcher": use_prefetcher}
    assert_equal_batches(*both(lambda: ImageDataset(folder), **options), 2 * LEVEL)


def test_scheduled_sizes_run_timms_loader_on_cached_pixels(tmp_path):
    root = write_folder(tmp_path, 30, plain=True)
    options = {"is_training": True, "input_size_choices": [16, 24], "batch_size_choices": [6, 4]}
    loader, stock = both(lambda: ImageDataset(root), color_jitter=None, **options, **UNNORMALISED)
    shapes = [images.shape for images, _ in stock]
    for file in tmp_path.rglob("*.png"):
        file.unlink()
    assert [images.shape for images, _ in loader] == shapes
    for images, labels in loader:
        assert (images[..., 0, 0] * 255).round().tolist() == COLOURS[labels].tolist()


@pytest.mark.parametrize("kind", ["tar", "torchvision", "targets"])
def test_other_datasets_give_timms_batches(folder, tmp_path, kind):
    with tarfile.open(tmp_path / "photos.tar", "w") as archive:
        archive.add(folder, "")
    make = {
        "tar": lambda: ImageDataset(str(tmp_path / "photos.tar")),
        "torchvision": lambda: ImageFolder(folder),
        "targets": lambda: ImageDataset(folder, target_transform=lambda y: torch.eye(3)[y]),
    }[kind]
    loader, stock = both(make)
    assert {place for _, place in loader.steps()} == {"native"}
    assert_equal_batches(loader, stock, 2 * LEVEL)


def test_an_iterable_dataset_keeps_timms_loader(folder, caplog):
    samples = list(itertools.islice(ImageDataset(folder), 10))
    assert_equal_batches(*both(lambda: IterableImageDataset("", samples)), 0)
    assert "IterableImageDataset cannot be read by index" in caplog.text


@pytest.mark.parametrize("kind", [ImageDataset, ImageFolder])
@pytest.mark.parametrize("options", [{}, {"re_split": True}])
def test_a_state_resumes_inside_an_epoch(folder, kind, options):
    first, second = (ours(kind(folder), **RECIPE, **options, collate_fn=mixing()) for _ in range(2))
    first.sampler.set_epoch(4)
    batches = iter(first)
    next(batches), next(batches)
    second.load_state_dict(first.state_dict())
    torch.testing.assert_close([*second, *second], [*batches, *first], rtol=0, atol=0)


def test_the_samplers_epoch_decides_the_batches_as_it_must_for_resuming(folder):
    def epochs(numbers):
        torch.manual_seed(1)
        loader = ours(folder, **RECIPE)
        return [loader.sampler.set_epoch(number) or list(loader) for number in numbers]

    whole = epochs([0, 1, 2])
    torch.testing.assert_close(epochs([2]), whole[2:], rtol=0, atol=0)
    assert not torch.equal(whole[0][0][1], whole[2][0][1])


def test_changed_added_and_unreadable_files_give_what_timm_does(tmp_path, capfd):
    root = write_folder(tmp_path, 9)
    ours(root), ours(root)
    assert capfd.readouterr().err.count("dlcache: writing") == 1
    Image.new("RGB", (50, 40), "white").save(tmp_path / "class 0/0.png")
    (tmp_path / "class 0/6.png").write_bytes(b"no image")
    assert_equal_batches(*both(lambda: ImageDataset(root)), 2 * LEVEL)
    pathlib.Path(root, "class 0b").mkdir()
    Image.new("RGB", (50, 40), "grey").save(tmp_path / "class 0b/0.png")
    assert_equal_batches(*both(lambda: ImageDataset(root)), 2 * LEVEL)


def test_a_change_to_the_dataset_applies_from_the_next_epoch(folder):
    loader, stock = both(lambda: ImageDataset(folder))
    list(loader)
    for each in (loader, stock):
        each.dataset.transform = timm.data.create_transform(48, use_prefetcher=True)
        del each.dataset.reader.samples[:9]
    assert_equal_batches(loader, stock, 2 * LEVEL)
    for each in (loader, stock):
        each.dataset.target_transform = lambda label: label + 10
    assert_equal_batches(loader, stock, 2 * LEVEL)


def test_short_side_limits_the_cached_images(folder):
    def shortest(**options):
        data = ours(folder, is_training=True, **options)._native.dataset
        return {min(data[i]["image"].shape[:2]) for i in range(len(data))}

    assert shortest() == {24, 50, 60, 70}
    assert shortest(short_side=40) == {24, 40}
    with pytest.raises(ValueError, match="short_side must be a positive integer"):
        shortest(short_side=0)


@pytest.mark.parametrize("ranks", [2, 3, 4, 8])
@pytest.mark.parametrize("count", [1, 7, 10, 24])
def test_validation_on_ranks_gives_the_true_mean_in_either_of_timms_ways(count, ranks):
    scores = np.random.default_rng(0).random(count)
    samplers = [ValidationSampler(count, rank, ranks) for rank in range(ranks)]
    # Each step's mean is averaged over the ranks, and weighted by the size of its batch.
    steps = np.array_split(scores[[list(sampler) for sampler in samplers]], [3, 6], axis=1)
    steps = [step for step in steps if step.size]
    mean = np.average([step.mean() for step in steps], weights=[step.shape[1] for step in steps])
    assert mean == pytest.approx(scores.mean())

    limits = [sampler.num_valid_samples for sampler in samplers]
    counted = [i for each, limit in zip(samplers, limits, strict=True) for i in list(each)[:limit]]
    assert sorted(counted) == list(range(count))
    stock = timm.data.distributed_sampler.OrderedDistributedSampler
    assert [*map(list, samplers)] == [list(stock(scores, ranks, rank)) for rank in range(ranks)]
