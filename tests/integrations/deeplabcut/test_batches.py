"""Validation batches against the trainer's own, and the distributions of training batches."""

import collections
import dataclasses
import importlib
import itertools
import random

import numpy as np
import pytest
import torch
from deeplabcut.pose_estimation_pytorch import Task, build_transforms, fix_seeds
from pose_projects import CROP, flat, layout, open_stage, random_model, stock_batches
from scipy import stats

import dlcache.integrations.deeplabcut
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations.deeplabcut._native import NativeBatches
from dlcache.integrations.deeplabcut._recipe import translate

PADDING = {"pad_height_divisor": 32, "pad_width_divisor": 16}


def assert_same_batches(ours, stock, monkeypatch, pixels=1e-5):
    """Both place their padding by the same draws."""
    listed = []
    for batches in (ours, stock):
        fix_seeds(0)
        monkeypatch.setattr(random, "randint", random.Random(0).randint)
        listed.append(list(batches))
    assert listed[1]
    for own, expected in zip(*listed, strict=True):
        assert layout(own) == layout(expected)
        own = flat(own)
        for key, value in flat(expected).items():
            if not torch.is_tensor(value):
                assert own[key] == value
            elif key == "annotations.area":
                torch.testing.assert_close(own[key], value, rtol=1e-4, atol=0)
            else:
                tolerance = pixels if key == "image" else 0.01 * value.is_floating_point()
                torch.testing.assert_close(own[key], value, rtol=0, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "net_type", "inference"),
    [
        ("single", "resnet_50", {}),
        ("single", "resnet_50", {"normalize_images": False, "auto_padding": PADDING}),
        ("single", "resnet_50", {"scale_to_unit_range": True}),
        ("single", "resnet_50", {"scale_to_unit_range": True, "normalize_images": False}),
        ("multi", "resnet_50", {"auto_padding": PADDING | {"position": "center"}}),
        ("multi", "resnet_50", {"auto_padding": PADDING | {"border_mode": "constant"}}),
        ("multi", "dekr_w18", {}),
        ("dlc-reaching", "resnet_50", {}),
        ("dlc-montblanc", "dekr_w18", {}),
    ],
)
def test_validation_batches_are_the_trainers(projects, name, net_type, inference, monkeypatch):
    updates = {f"data.inference.{key}": value for key, value in inference.items()}
    stage = open_stage(projects(name, net_type), updates)
    ours = stage.open("test", "cpu")
    assert isinstance(ours, NativeBatches)
    assert_same_batches(ours, stock_batches(stage, "test"), monkeypatch)


def test_flipped_labels_are_the_trainers(projects):
    updates = {"data.inference.hflip": {"p": 1.0, "symmetries": [[1, 2]]}}
    stage = open_stage(projects("single", "resnet_50"), updates)
    ours, stock = stage.open("test", "cpu"), stock_batches(stage, "test")
    assert isinstance(ours, NativeBatches)
    for own, expected in zip(ours, stock, strict=True):
        torch.testing.assert_close(own["image"], expected["image"], rtol=0, atol=1e-5)
        points, wanted = own["annotations"]["keypoints"], expected["annotations"]["keypoints"]
        inside = wanted[..., 0] >= 0
        torch.testing.assert_close(points[inside], wanted[inside], rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("net_type", "updates", "words"),
    [
        ("resnet_50", {"data.train.covering": True}, "`covering`"),
        ("resnet_50", {"data.train.resize": {"height": 99, "width": 120}}, "`resize`"),
        ("resnet_50", {"data.train.hflip": {"symmetries": [[1, 2]]}}, "`hflip` with symmetries"),
        ("resnet_50", {"data.train.affine.translation": 9}, "`affine.translation`"),
        ("resnet_50", {"data.train.random_bbox_transform": {"p": 1}}, "`random_bbox_transform`"),
        ("top_down_resnet_50", {"data.train.covering": True}, "`covering`"),
        ("ctd_prenet_hrnet_w32", {}, "conditional top-down"),
    ],
)
def test_a_fallback_gives_the_trainers_batches_and_one_notice(
    projects, net_type, updates, words, caplog, monkeypatch
):
    updates = updates | (CROP if net_type == "resnet_50" else {})
    stage = open_stage(projects("multi", net_type), updates, num_workers=0)
    ours = stage.open("train", "cpu")
    stage.open("test", "cpu")
    [notice] = [record.message for record in caplog.records if record.name == "dlcache"]
    assert words in notice
    assert_same_batches(ours, stock_batches(stage, "train"), monkeypatch, pixels=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("mode", ["train", "test"])
@pytest.mark.parametrize("net_type", ["resnet_50", "dekr_w18", "top_down_resnet_50"])
def test_batches_and_targets_on_a_gpu_equal_the_cpus(projects, net_type, mode, monkeypatch):
    def epoch(device):
        stage = open_stage(projects("multi", net_type), {} if "top_down" in net_type else CROP)
        model = random_model(stage).to(device).eval()
        generators = stage.use_native_targets(model)
        fix_seeds(0)
        monkeypatch.setattr(random, "randint", random.Random(0).randint)
        for batch in stage.open(mode, device, *([model, generators] if mode == "train" else [])):
            assert batch["image"].device == torch.device(device)
            with torch.no_grad():
                targets = model.get_target(model(batch["image"]), batch["annotations"])
            values = flat(batch) | flat(targets, "targets.")
            yield {key: value.cpu() for key, value in values.items() if torch.is_tensor(value)}

    epochs = [list(epoch(device)) for device in ("cuda:0", "cpu")]
    torch.testing.assert_close(*epochs, rtol=0, atol=0, equal_nan=True)


def test_a_detector_gets_the_trainers_validation_batches(projects, monkeypatch):
    stage = open_stage(projects("multi", "top_down_resnet_50"))
    stage.task, stage.config = Task.DETECT, stage.config["detector"]
    assert_same_batches(stage.open("test", "cpu"), stock_batches(stage, "test"), monkeypatch, 0)


def measures(batches, count):
    """One value of each kind for each sample, so that they are independent."""
    found, rng = collections.defaultdict(list), np.random.default_rng(0)
    endless = itertools.chain.from_iterable(itertools.repeat(batches))
    while len(found["count"]) < count:
        batch = next(endless)
        labels = {key: value.numpy() for key, value in flat(batch["annotations"]).items()}
        for i, image in enumerate(batch["image"].numpy()):
            points = labels["keypoints"][i].reshape(-1, 3)
            seen = points[points[:, 2] > 0]
            found["count"].append(len(seen))
            found["lost"].append(np.isnan(points[:, 0]).sum())
            found["unique"].append((labels["keypoints_unique"][i].reshape(-1, 3)[:, 2] > 0).sum())
            found["area"].append(labels["area"][i].sum().round())
            found["mean"].append(image.mean())
            found["variance"].append(image.var())
            # Blur and noise barely change the variance.
            found["roughness"].append(np.abs(np.diff(image)).mean())
            found["colour"].append(np.abs(image[0] - image[2]).mean())
            if len(seen):
                x, y, _ = rng.choice(seen)
                found["x"].append(x), found["y"].append(y)
                found["size"].append(np.ptp(seen[:, :2], axis=0).max().round(2))
    return found


def differing(ours, stock):
    """The kinds that fail a Kolmogorov-Smirnov test."""
    chances = {
        kind: stats.ks_2samp(ours[kind], stock[kind], method="asymp").pvalue for kind in stock
    }
    return {kind: chance for kind, chance in chances.items() if chance < 1e-3}


@pytest.mark.parametrize(
    ("name", "net_type", "train", "count"),
    [
        ("single", "resnet_50", {"hflip": True, "grayscale": True}, 1000),
        ("single", "resnet_50", {"crop_sampling.method": "keypoints", "affine.p": 1}, 1000),
        ("multi", "dekr_w18", {"hist_eq": True}, 1000),
        ("dlc-reaching", "resnet_50", {}, 300),
        ("dlc-montblanc", "dekr_w18", {"hist_eq": True, "affine.translation": 200}, 600),
    ],
)
def test_training_batches_have_the_trainers_distributions(projects, name, net_type, train, count):
    updates = {f"data.train.{key}": value for key, value in train.items()}
    stage = open_stage(projects(name, net_type), updates | ({} if name.startswith("dlc") else CROP))
    ours, stock = stage.open("train", "cpu"), stock_batches(stage, "train")
    assert isinstance(ours, NativeBatches)
    fix_seeds(0)
    assert len(ours) == len(stock)
    assert layout(next(iter(ours))) == layout(next(iter(stock)))
    paths = [path for batch in ours for path in batch["path"]]
    assert sorted(paths) == sorted(stage.project.image_filenames("train"))
    assert not differing(measures(ours, count), measures(stock, count))


@pytest.mark.parametrize(
    "wrong",
    [{"affine.scaling": [0.8, 1.25]}, {"crop_sampling.method": "uniform"}, {"gaussian_noise": 6}],
)
def test_the_distributions_show_a_wrong_setting(projects, wrong):
    config = projects("multi", "dekr_w18")
    updates = {f"data.train.{key}": value for key, value in wrong.items()}
    right, other = (open_stage(config, CROP | own).open("train", "cpu") for own in ({}, updates))
    assert differing(measures(right, 1000), measures(other, 1500))


TOP_DOWN = "top_down_resnet_50"
# One level of a normalised image.
LEVEL = 1 / 255 / 0.224


@pytest.mark.parametrize(
    ("name", "crop", "inference"),
    [
        ("multi", {}, {}),
        ("multi", {"width": 48, "height": 64, "margin": 7}, {}),
        ("multi", {"width": 96, "height": 64, "crop_with_context": False}, {}),
        ("multi", {"crop_with_context": False}, {"hflip": {"p": 1.0, "symmetries": [[1, 2]]}}),
        ("single", {"margin": 30}, {}),
        ("dlc-reaching", {}, {}),
    ],
)
def test_top_down_crops_are_the_trainers(projects, name, crop, inference):
    updates = {f"data.train.top_down_crop.{key}": value for key, value in crop.items()}
    updates |= {f"data.inference.{key}": value for key, value in inference.items()}
    stage = open_stage(projects(name, TOP_DOWN), updates)
    ours, stock = stage.open("test", "cpu"), stock_batches(stage, "test")
    assert isinstance(ours, NativeBatches)
    compared = 0
    for index, (own, expected) in enumerate(zip(ours, stock, strict=True)):
        assert layout(own) == layout(expected)
        # DeepLabCut's rounding errors decide whether a side of 40 pixels becomes 39.
        box = np.array(stock.dataset.annotations[index]["bbox"])
        if ((np.abs(box - box.round()) < 1e-3) & (box > 0)).any():
            continue
        compared, own = compared + 1, flat(own)
        for key, value in flat(expected).items():
            if torch.is_tensor(value):
                tolerance = 3 * LEVEL if key == "image" else 0.01 * value.is_floating_point()
                torch.testing.assert_close(own[key], value, rtol=0, atol=tolerance, equal_nan=True)
            else:
                assert own[key] == value
    assert compared >= len(stock) / 2


SMALL = {"data.train.top_down_crop.width": 48, "data.train.top_down_crop.height": 64}
JITTER = {"shift_factor": 0.3, "shift_prob": 0.5, "scale_factor": [0.3, 1.8]}


def crop_measures(batches, count):
    places = [(b["offsets"], b["scales"]) for _ in range(count // 40) for b in batches]
    offsets, scales = (torch.cat(parts).numpy() for parts in zip(*places, strict=True))
    found = {"left": offsets[:, 0], "top": offsets[:, 1], "scale": scales[:, 0].round(4)}
    return measures(batches, count) | found


@pytest.mark.parametrize(
    "train",
    [
        {"hist_eq": True, "hflip": {"symmetries": [[1, 2]]}, "affine.scaling": [0.5, 2.5]},
        {"random_bbox_transform": JITTER, "top_down_crop.crop_with_context": False},
    ],
)
def test_top_down_training_batches_have_the_trainers_distributions(projects, train):
    updates = {f"data.train.{key}": value for key, value in train.items()}
    stage = open_stage(projects("multi", TOP_DOWN), SMALL | updates)
    ours, stock = stage.open("train", "cpu"), stock_batches(stage, "train")
    assert isinstance(ours, NativeBatches)
    fix_seeds(0)
    assert len(ours) == len(stock)
    assert layout(next(iter(ours))) == layout(next(iter(stock)))
    assert not differing(crop_measures(ours, 1000), crop_measures(stock, 1000))


@pytest.mark.parametrize(
    "wrong", [{"top_down_crop.margin": 4}, {"random_bbox_transform.scale_factor": [0.5, 1.8]}]
)
def test_the_top_down_distributions_show_a_wrong_setting(projects, wrong):
    usual = SMALL | {"data.train.random_bbox_transform": JITTER}
    updates = {f"data.train.{key}": value for key, value in wrong.items()}
    stages = (open_stage(projects("multi", TOP_DOWN), usual | own) for own in ({}, updates))
    assert differing(*(crop_measures(stage.open("train", "cpu"), 1000) for stage in stages))


def test_an_animal_that_leaves_the_frame_gives_a_blank_crop(projects):
    affine = {"p": 1, "scaling": [4, 4], "rotation": 0, "translation": 0}
    stage = open_stage(projects("multi", TOP_DOWN), SMALL | {"data.inference.affine": affine})
    blank = 0
    for own, expected in zip(stage.open("test", "cpu"), stock_batches(stage, "test"), strict=True):
        assert own["image"].any() == expected["image"].any()
        if not expected["image"].any():
            blank += 1
            torch.testing.assert_close(flat(own)["offsets"], expected["offsets"])
            torch.testing.assert_close(
                own["annotations"], expected["annotations"], atol=0.01, rtol=0
            )
    assert blank > 0


def test_a_top_down_crop_of_a_padded_frame_is_the_trainers_own(projects, caplog):
    stage = open_stage(projects("multi", TOP_DOWN), {"data.inference.auto_padding": PADDING})
    assert not isinstance(stage.open("test", "cpu"), NativeBatches)
    assert "`auto_padding` before a top-down crop" in caplog.text


@pytest.mark.parametrize("net_type", ["resnet_50", TOP_DOWN])
def test_a_shuffle_may_have_no_test_frames(projects, net_type):
    stage = open_stage(projects("single", net_type))
    stage.project.filter_annotations = lambda annotations, task: []
    split = stage.splits["test"]
    stage.splits["test"] = dataclasses.replace(split, frames=[], data=split.data.subset([]))
    assert list(stage.open("test", "cpu")) == []


@pytest.mark.parametrize("updates", [{}, {"data.train.covering": True}])
def test_looks_and_other_iterators_leave_an_epoch_whole(projects, updates):
    def paths(batches):
        return sorted(path for batch in batches for path in batch["path"])

    updates = updates | CROP | {"train_settings.batch_size": 4}
    stage = open_stage(projects("single", "resnet_50"), updates, num_workers=1)
    batches, everything = stage.open("train", "cpu"), sorted(stage.project.image_filenames("train"))
    assert len(batches) > 1
    next(iter(batches))
    assert paths(batch for batch in batches if next(iter(batches))) == everything
    assert [*map(paths, zip(*zip(batches, batches, strict=True), strict=True))] == [everything] * 2


def test_an_unknown_parameter_or_value_of_any_transform_is_not_native(projects):
    train = {"hflip": True, "grayscale": True, "hist_eq": True, "scale_to_unit_range": True}
    updates = {f"data.train.{key}": value for key, value in train.items()}
    stage = open_stage(projects("single", "resnet_50"), updates | CROP)
    transform, split = build_transforms(stage.config["data"]["train"]), stage.splits["train"]
    assert len(transform.transforms) == 10
    for step in (transform, *transform.transforms):
        step.gamma = 2
        with pytest.raises(NotNativeError, match=f"`gamma` of {type(step).__name__}"):
            translate(transform, split)
        del step.gamma
    assert translate(transform, split).steps
    transform.transforms[1].shear = {"x": (-9, 9), "y": (0, 0)}
    with pytest.raises(NotNativeError, match="Affine with shear="):
        translate(transform, split)


def test_a_generator_with_an_unknown_parameter_stays_the_trainers(projects, caplog):
    stage = open_stage(projects("single", "resnet_50"))
    model = random_model(stage)
    generator = model.heads["bodypart"].target_generator
    generator.gamma = 2
    assert stage.use_native_targets(model) == []
    assert model.heads["bodypart"].target_generator is generator
    assert f"the parameter `gamma` of {type(generator).__name__}" in caplog.text


def test_an_older_release_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("deeplabcut.__version__", "3.0.0rc13")
    with pytest.raises(ImportError, match=r"3\.0\.2 or later, but DeepLabCut 3\.0\.0rc13 is"):
        importlib.reload(dlcache.integrations.deeplabcut)
