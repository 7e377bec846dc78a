"""Random batches, against the distributions of the learner's own loader."""

import importlib
import itertools
import random

import albumentations as A
import numpy as np
import pytest
import torch
from landscapes import (
    AOI,
    Random,
    Sliding,
    assert_same_batches,
    open_scene,
    ours,
    stock,
    write_raster,
    write_scene,
)
from rastervision.pytorch_learner import SemanticSegmentationGeoDataConfig
from scipy import stats
from torch.utils.data import ConcatDataset

import dlcache
from dlcache.integrations.rastervision._loader import WindowLoader


def seed(transform):
    """Its `set_random_seed` would give every step the same draws."""
    transform.set_random_state(np.random.default_rng(0), random.Random(0))


def epoch(loader):
    return [torch.cat(parts).cpu() for parts in zip(*loader, strict=True)]


def measures(loader):
    x, y = epoch(loader)
    half = x.shape[-1] // 2
    return {
        "mean": x.mean((1, 2, 3)),
        "variance": x.var((1, 2, 3)),
        "blank": (x == 0).float().mean((1, 2, 3)),
        "roofs": (y == 0).float().mean((1, 2)),
        "tilt across": (x[..., :half] - x[..., half:]).mean((1, 2, 3)),
        "tilt down": (x[:, :, :half] - x[:, :, half:]).mean((1, 2, 3)),
    }


@pytest.mark.parametrize("aoi", [None, AOI])
def test_the_default_augmentation_has_the_same_distributions(tmp_path, notices, aoi):
    transform = SemanticSegmentationGeoDataConfig(img_sz=32).get_data_transforms()[1]
    seed(transform)
    np.random.seed(0)  # noqa: NPY002 (Raster Vision draws from it within an AOI)
    options = {"size_lims": (40, 41), "out_size": 40, "transform": transform}
    dataset = ConcatDataset(
        Random(open_scene(write_scene(tmp_path, n, aoi=aoi)), max_windows=100 + 200 * n, **options)
        for n in range(2)
    )
    given = measures(ours(tmp_path, dataset, workers=2).train_dl)
    wanted = measures(stock(tmp_path, dataset).train_dl)
    assert not notices()
    assert (given["blank"].max() > 0.3) == (aoi is None)
    for name in wanted:
        assert stats.ks_2samp(given[name], wanted[name]).pvalue > 0.002, name


@pytest.mark.parametrize(
    ("aoi", "options"),
    [
        (None, {}),
        (None, {"padding": (3, 35)}),
        (AOI, {}),
        (AOI, {"within_aoi": False}),
        (AOI, {"within_aoi": False, "efficient_aoi_sampling": False}),
    ],
)
@pytest.mark.parametrize("sizes", [(40, 41), (20, 50)])
def test_random_windows_hold_what_the_scene_has_there(tmp_path, aoi, options, sizes):
    scene = open_scene(write_scene(tmp_path, aoi=aoi))
    dataset = Random(scene, size_lims=sizes, out_size=40, max_windows=24, **options)
    windows = [dataset.sample_window() for _ in range(300)]
    windows.sort(key=lambda window: window.ymin + window.xmin)
    windows = windows[:12] + windows[-12:]
    loaders = [make(tmp_path, dataset).valid_dl for make in (ours, stock)]
    assert isinstance(loaders[0], WindowLoader) == (sizes == (40, 41))
    epochs = []
    for loader in loaders:
        drawing = loader.dataset
        drawing.sample_window = iter(windows).__next__
        epochs.append(epoch(loader))
    torch.testing.assert_close(*epochs, rtol=2e-7, atol=0)


@pytest.mark.parametrize(
    "transform",
    [
        A.Compose([A.RandomRotate90(p=0.4), A.HorizontalFlip(p=0.2), A.VerticalFlip(p=0.9)]),
        A.Compose([A.Transpose(p=0.7), A.HorizontalFlip(p=0.2)], p=0.6),
        A.OneOf([A.VerticalFlip(p=0.1), A.NoOp(p=0.1), A.Compose([A.Transpose()], p=0.6)], p=0.8),
        A.D4(p=0.7),
    ],
)
def test_each_orientation_is_as_likely_and_labels_follow(tmp_path, transform):
    labels = np.arange(4, dtype=np.uint8).reshape(2, 2, 1)
    path = write_raster(tmp_path / "a.tif", labels)
    scene = open_scene({"image_uri": path, "label_raster_uri": path})
    dataset = ConcatDataset([Sliding(scene, 2, 2, transform=transform)] * 3000)
    loader = ours(tmp_path, dataset, bands=1, batch=50, workers=2).train_dl
    assert isinstance(loader, WindowLoader)
    x, y = epoch(loader)
    assert torch.equal((x[:, 0] * 255).round().long(), y)

    seed(transform)
    wanted = np.array([transform(image=labels)["image"] for _ in range(3000)])
    shares = [
        np.bincount(each.reshape(-1, 4) @ [1, 4, 16, 64]) / 3000 for each in (y.numpy(), wanted)
    ]
    assert np.array_equal(*map(np.flatnonzero, shares))
    np.testing.assert_allclose(*shares, atol=0.04)


def test_each_epoch_has_every_window_in_a_new_order_that_follows_the_seed(tmp_path):
    dataset = Sliding(open_scene(write_scene(tmp_path)), 50, 50, transform=A.D4())
    loader = ours(tmp_path, dataset, workers=2).train_dl
    torch.manual_seed(1)
    first, second = epoch(loader)[0], epoch(loader)[0]
    torch.manual_seed(1)
    assert torch.equal(first, epoch(loader)[0])
    assert not torch.equal(first, second)
    wanted = sorted(float(dataset[index][0].sum()) for index in range(len(dataset)))
    assert sorted(second.sum((1, 2, 3)).tolist()) == pytest.approx(wanted)


def test_a_last_training_batch_of_one_is_dropped(tmp_path):
    learner = ours(tmp_path, Sliding(open_scene(write_scene(tmp_path)), 64, 64))
    assert [len(x) for x, _ in learner.train_dl] == [4, 4]
    assert [len(x) for x, _ in learner.valid_dl] == [4, 4, 1]


@pytest.mark.parametrize("split", ["train", "valid"])
def test_each_rank_has_the_share_that_it_would_have_had(tmp_path, split):
    dataset = Sliding(open_scene(write_scene(tmp_path)), 64, 64)
    for rank in range(2):
        epochs = []
        for learner in (ours(tmp_path, dataset), stock(tmp_path, dataset)):
            learner.ddp_rank, learner.ddp_world_size = rank, 2
            loader = learner.build_dataloader(split, True, num_workers=1)
            loader.sampler.set_epoch(3)
            epochs.append(list(loader))
        torch.testing.assert_close(*epochs, rtol=2e-7, atol=0, check_device=False)


def test_an_aoi_that_fits_no_window_is_named(tmp_path):
    scene = open_scene(
        write_scene(tmp_path, aoi=[(5, 5), (25, 5), (25, 25)]) | {"scene_id": "islet"}
    )
    dataset = Random(scene, size_lims=(40, 41), out_size=40, max_windows=8, max_sample_attempts=2)
    with pytest.raises(dlcache.Error, match="AOI of scene 'islet'"):
        next(iter(ours(tmp_path, dataset).train_dl))


def test_epochs_and_looks_share_one_pair_of_native_loaders(tmp_path, monkeypatch):
    opened = []

    def record(*arguments, device, **options):
        opened.append(device)
        return dlcache.torch.DataLoader(*arguments, **options)

    monkeypatch.setattr("dlcache.integrations.rastervision._loader.DataLoader", record)
    dataset = Sliding(open_scene(write_scene(tmp_path)), 12, 12, transform=A.D4())
    learner = ours(tmp_path, dataset, workers=2)
    learner.device = torch.device("cuda", 1)
    loader = learner.build_dataloader("train")
    epochs = []
    for taken in (0, 1, 3, 32, 40):
        assert len(list(itertools.islice(loader, taken))) == taken
        torch.manual_seed(1)
        epochs.append(epoch(loader))
    assert opened == [learner.device] * 2
    torch.testing.assert_close(epochs[1:], epochs[:-1], rtol=0, atol=0)


def test_looks_and_other_iterators_leave_an_epoch_whole(tmp_path):
    dataset = Sliding(open_scene(write_scene(tmp_path)), 12, 12)
    loader = ours(tmp_path, dataset, workers=2).valid_dl
    wanted = epoch(stock(tmp_path, dataset).valid_dl)
    looked = epoch(batch for batch in loader if next(iter(loader)))
    side_by_side = map(epoch, zip(*zip(loader, loader, strict=True), strict=True))
    torch.testing.assert_close([looked, *side_by_side], [wanted] * 3, rtol=2e-7, atol=0)


@pytest.mark.parametrize("number", range(4))
def test_an_unknown_parameter_of_a_transform_falls_back(tmp_path, notices, number):
    resize, flip = A.Resize(32, 32), A.HorizontalFlip(p=1)
    choice = A.OneOf([flip], p=1)
    transform = A.Compose([resize, choice])
    step = (transform, resize, choice, flip)[number]
    step.gamma = 2
    dataset = Sliding(open_scene(write_scene(tmp_path)), 64, 64, transform=transform)
    assert_same_batches(tmp_path, dataset, native=False)
    (notice,) = notices()
    assert f"the parameter `gamma` of {type(step).__name__}" in notice


def test_an_older_release_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("rastervision.pipeline.version.__version__", "0.30.1")
    with pytest.raises(ImportError, match=r"0\.31\.1 or later, but Raster Vision 0\.30\.1 is"):
        importlib.reload(dlcache.integrations.rastervision)
