"""Our create_dataloader against YOLOv5's."""

import csv
import importlib
import inspect
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import simulated_cuda
import torch
import yaml
import yolo_sets
from trainer_pages import check_examples

from dlcache.integrations.yolov5 import create_dataloader


def stock(*arguments, **options):
    return importlib.import_module("utils.dataloaders").create_dataloader(*arguments, **options)


@pytest.fixture
def images(tmp_path, request):
    yolo_sets.write_set(tmp_path / "set", getattr(request, "param", "detect"))
    return tmp_path / "set/images"


@pytest.fixture
def hyp(checkout):
    return yaml.safe_load(Path(checkout, "data/hyps/hyp.scratch-low.yaml").read_text())


def training(make, images, hyp, **options):
    usual = {"hyp": hyp, "augment": True, "shuffle": True, "workers": 0}
    return make(images / "train", 64, 8, 32, **usual | options)[0]


def test_the_signature_is_the_same():
    theirs = importlib.import_module("utils.dataloaders").create_dataloader
    ours, theirs = (inspect.signature(f).parameters.values() for f in (create_dataloader, theirs))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("options", [{"rect": True, "pad": 0.5}, {"single_cls": True}])
def test_validation_batches_are_equal(images, options):
    ours, theirs = (
        make(images / "val", 96, 3, 32, workers=0, **options)[0]
        for make in (create_dataloader, stock)
    )
    for mine, expected in zip(ours, theirs, strict=True):
        assert mine[0].is_cuda == mine[1].is_cuda == torch.cuda.is_available()
        torch.testing.assert_close(mine[:2], expected[:2], atol=0, rtol=0, check_device=False)
        assert mine[2:] == expected[2:]
    assert ours.stats()["batches"] == len(theirs) == 4


def measures(batch):
    pixels, targets = batch[0].cpu(), batch[1].cpu()
    boxes = yolo_sets.box_measures(targets[:, 2:], targets[:, 0], len(pixels))
    return yolo_sets.pixel_measures(pixels) | boxes


@pytest.mark.parametrize(
    ("images", "changes"),
    [
        ("detect", {}),
        ("detect", {"mosaic": 0.5, "hsv_h": 0.08, "flipud": 0.5, "shear": 5}),
        ("detect", {"perspective": 0.006, "mosaic": 0.7}),
        ("segment", {"mixup": 0.3, "degrees": 30, "scale": 0.9}),
    ],
    indirect=["images"],
)
def test_training_batches_agree_in_form_and_distribution(images, hyp, changes):
    ours, theirs = (training(make, images, hyp | changes) for make in (create_dataloader, stock))
    forms = [[(part.dtype, part.shape[1:]) for part in next(iter(x))[:2]] for x in (ours, theirs)]
    assert forms[0] == forms[1]
    yolo_sets.assert_alike(*(yolo_sets.gather(one, measures, 1000) for one in (ours, theirs)))
    assert ours.stats()["batches"] > 100


def test_image_weights_choose_the_samples_and_their_partners(images, hyp):
    loader = training(create_dataloader, images, hyp, image_weights=True)
    dataset = loader.dataset
    chosen = next(i for i, rows in enumerate(dataset.labels) if len(rows) == 1)
    dataset.indices = [chosen] * dataset.n
    for _, targets, paths, _ in loader:
        assert set(paths) == {dataset.im_files[chosen]}
        assert set(targets[:, 1].tolist()) == {dataset.labels[chosen][0, 0]}


@pytest.mark.parametrize(
    ("changes", "options", "named"),
    [
        ({"perspective": 0.02}, {"workers": 2}, "perspective"),
        ({}, {"quad": True}, "--quad"),
        ({}, {"rect": True}, "--rect"),
    ],
)
def test_other_settings_run_on_cached_pixels(images, hyp, caplog, changes, options, named):
    loader = training(create_dataloader, images, hyp | changes, **options)
    shutil.rmtree(images)
    assert np.all([batch[0].dtype == torch.uint8 for batch in loader])
    (message,) = [record.message for record in caplog.records if record.name == "dlcache"]
    assert named in message


@pytest.mark.parametrize("images", ["segment"], indirect=True)
def test_polygons_outside_a_mosaic_fall_back(images, hyp, caplog):
    assert training(create_dataloader, images, hyp | {"mosaic": 0}).stats() is None
    assert "with polygons" in caplog.text


def test_an_edit_of_load_image_is_noticed(images, hyp, monkeypatch):
    def load_image(self, i):
        return np.full((64, 64, 3), 7, np.uint8), (64, 64), (64, 64)

    create_dataloader(images / "val", 64, 3, 32)
    monkeypatch.setattr("utils.dataloaders.LoadImagesAndLabels.load_image", load_image)
    assert next(iter(create_dataloader(images / "val", 64, 3, 32)[0]))[0].max() == 7


def test_train_py_runs_with_its_import_changed(images, checkout, tmp_path):
    copy = shutil.copytree(checkout, tmp_path / "yolov5", ignore=shutil.ignore_patterns(".git"))
    script = (copy / "train.py").read_text()
    changed = script.replace("from utils.dataloaders", "from dlcache.integrations.yolov5")
    (copy / "train.py").write_text(changed)
    model = {"nc": 3, "depth_multiple": 1, "width_multiple": 1, "anchors": [[8, 8, 16, 16]] * 3}
    model["backbone"] = [[-1, 1, "Conv", [8, 3, 2]]] * 5
    model["head"] = [[[2, 3, 4], 1, "Detect", ["nc", "anchors"]]]
    (copy / "tiny.yaml").write_text(json.dumps(model))
    options = ["--cfg=tiny.yaml", "--weights=", "--imgsz=64", "--epochs=2", "--image-weights"]
    command = [sys.executable, "train.py", f"--data={images.parent}/data.yaml", *options]
    run = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=250)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("dlcache: writing") == 2
    with (copy / "runs/train/exp/results.csv").open() as results:
        assert len(list(csv.DictReader(results))) == 2


def test_the_manuals_examples_fit_the_code():
    assert "create_dataloader" in check_examples("yolov5")


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize("kind", ["training", "fallback", "validation"])
def test_images_and_targets_are_uploaded_a_batch_ahead(images, hyp, kind, monkeypatch):
    def make():
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002 (YOLOv5 draws from it)
        if kind == "validation":
            return create_dataloader(images / "val", 96, 2, 32, rect=True, pad=0.5)[0]
        return training(create_dataloader, images, hyp, rect=kind == "fallback")

    # The expected batches must stay on the host, even if this machine has a GPU.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    expected = list(make())
    cuda = simulated_cuda.install(monkeypatch)
    simulated_cuda.assert_uploaded(make(), expected, cuda)


@pytest.mark.parametrize("choice", ["--device cpu", "PIN_MEMORY=false"])
def test_batches_stay_on_the_host_if_yolov5_is_told_so(images, hyp, choice, monkeypatch):
    dataloaders = importlib.import_module("utils.dataloaders")
    cuda = simulated_cuda.install(monkeypatch)
    if choice == "--device cpu":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
        importlib.import_module("utils.torch_utils").select_device("cpu")
    else:
        monkeypatch.setattr(dataloaders, "PIN_MEMORY", False)
    assert len(list(training(create_dataloader, images, hyp))) == 6
    assert not cuda.uploads


@pytest.mark.parametrize(("changes", "workers"), [({}, 0), ({"hsv_h": 0.1}, 1)])
def test_looks_and_other_iterators_leave_an_epoch_whole(images, hyp, changes, workers):
    def files(batches):
        return sorted(file for batch in batches for file in batch[2])

    loader = training(create_dataloader, images, hyp | changes, workers=workers)
    everything = sorted(loader.dataset.im_files)
    next(iter(loader))
    assert files(loader) == everything
    assert files(batch for batch in loader if next(iter(loader))) == everything
    assert [*map(files, zip(*zip(loader, loader, strict=True), strict=True))] == [everything] * 2


def test_image_weights_reach_a_fallbacks_workers(images, hyp):
    hyp["hsv_h"] = 0.1
    loader = training(create_dataloader, images, hyp, image_weights=True, workers=1)
    dataset = loader.dataset
    for chosen in (3, 4):
        dataset.indices = [chosen] * dataset.n
        assert {path for batch in loader for path in batch[2]} == {dataset.im_files[chosen]}


def test_an_older_checkout_is_refused_by_name(images, monkeypatch):
    monkeypatch.setattr("utils.dataloaders.create_dataloader", lambda path, shuffle=False: None)
    with pytest.raises(ImportError, match=r"at commit 10e93d2 .* is older"):
        create_dataloader(images / "val", 64, 3, 32)


def test_an_unknown_parameter_of_a_function_falls_back(images, hyp, caplog, monkeypatch):
    def augment_hsv(im, hgain, sgain, vgain, level=9):
        im[:] = level

    monkeypatch.setattr("utils.dataloaders.augment_hsv", augment_hsv)
    assert (next(iter(training(create_dataloader, images, hyp)))[0] == 9).all()
    assert "the parameter `level` of augment_hsv" in caplog.text


def test_an_unknown_hyperparameter_falls_back_if_the_dataset_reads_it(
    images, hyp, caplog, monkeypatch
):
    kind = importlib.import_module("utils.dataloaders").LoadImagesAndLabels
    original = kind.load_mosaic

    def load_mosaic(self, index):
        image, labels = original(self, index)
        return image * self.hyp["gain"], labels

    hyp["gain"] = 0
    assert training(create_dataloader, images, hyp).stats() is not None
    monkeypatch.setattr(kind, "load_mosaic", load_mosaic)
    assert not next(iter(training(create_dataloader, images, hyp)))[0].any()
    assert "the hyperparameter `gain`" in caplog.text
