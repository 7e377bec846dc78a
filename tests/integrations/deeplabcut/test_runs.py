"""Whole runs of train_network, from random weights."""

import inspect
import itertools
import json
import os
import random
import subprocess
import sys

import cv2
import deeplabcut
import pandas as pd
import pose_projects
import pytest
import torch
from deeplabcut.pose_estimation_pytorch import DLCLoader, build_training_runner
from deeplabcut.pose_estimation_pytorch.models import DETECTORS
from pose_projects import CROP, open_stage, random_model, stock_batches
from trainer_pages import check_examples

import dlcache
from dlcache.integrations.deeplabcut import train_network

WITHOUT_DLCACHE = """
import sys
sys.modules["dlcache"] = None
import deeplabcut
deeplabcut.evaluate_network(sys.argv[1], device="cpu")
"""


def start(folder, name, net_type):
    """A project, its model's folder, and a snapshot that keeps DeepLabCut from fetching weights."""
    config = pose_projects.make(folder / "project", name, net_type)
    stage = open_stage(config)
    torch.save({"model": random_model(stage).state_dict()}, folder / "random.pt")
    return config, stage.project.model_folder, folder / "random.pt"


def test_it_takes_the_arguments_of_both_stock_functions():
    def arguments(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    stock = arguments(deeplabcut.train_network)
    assert arguments(train_network)[: len(stock)] == stock
    assert set(arguments(deeplabcut.pose_estimation_pytorch.train_network)) <= set(
        arguments(train_network)
    )


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"num_workers": -1}, ValueError),
        ({"num_workers": 2.0}, TypeError),
        ({"prefetch_factor": 0}, ValueError),
        ({"prefetch_factor": 2, "num_workers": 0}, ValueError),
        ({"persistent_workers": "yes"}, TypeError),
        ({"pin_memory": 1}, TypeError),
        ({"engine": deeplabcut.Engine.TF}, ValueError),
    ],
)
def test_wrong_options_are_refused_before_the_project_is_read(options, error):
    with pytest.raises(error, match=next(iter(options))):
        train_network("absent/config.yaml", **options)


def test_a_run_is_saved_resumes_and_evaluates_without_dlcache(tmp_path):
    config, folder, snapshot = start(tmp_path, "multi", "dekr_w18")
    train_network(
        config,
        epochs=1,
        batch_size=6,
        snapshot_path=snapshot,
        pytorch_cfg_updates=CROP | {"runner.eval_interval": 2},
        num_workers=3,
        prefetch_factor=5,
        persistent_workers=False,
    )
    saved = json.loads((folder / "dlcache_config.json").read_text())
    expected = {"native": True, "num_workers": 3, "prefetch_factor": 5, "batch_size": 6}
    expected |= {"persistent_workers": False, "pin_memory": False}
    assert expected.items() <= saved["training"].items()
    assert saved["validation"]["native"]
    assert saved["pytorch_config"]["data"]["train"]["crop_sampling"]["width"] == 96
    assert "dlcache" not in (folder / "pytorch_config.yaml").read_text()

    train_network(config, epochs=1, snapshot_path=folder / "snapshot-001.pt")
    history = pd.read_csv(folder / "learning_stats.csv")
    assert history["step"].tolist() == [1, 2]
    assert history["losses/train.total_loss"].gt(0).all()
    assert history["losses/eval.total_loss"][1] > 0
    last = torch.load(DLCLoader(config, shuffle=1).snapshots()[-1].path, weights_only=True)
    assert last["metadata"]["epoch"] == 2

    subprocess.run([sys.executable, "-c", WITHOUT_DLCACHE, config], check=True)
    assert any(config.parent.glob("evaluation-results-pytorch/**/*-results.csv"))


def test_a_top_down_model_and_its_detector_train_on_cached_pixels(tmp_path):
    config, folder, snapshot = start(tmp_path, "multi", "top_down_resnet_50")
    settings = DLCLoader(config, shuffle=1).model_cfg["detector"]["model"]
    detector = DETECTORS.build(settings, weight_init=None, pretrained=False)
    torch.save({"model": detector.state_dict()}, tmp_path / "detector.pt")
    crop = {"width": 64, "height": 64}
    train_network(
        config,
        epochs=1,
        detector_epochs=1,
        detector_batch_size=6,
        snapshot_path=snapshot,
        detector_path=tmp_path / "detector.pt",
        pytorch_cfg_updates={"data.train.top_down_crop": crop, "runner.eval_interval": 1},
        num_workers=2,
        prefetch_factor=4,
    )
    project = DLCLoader(config, shuffle=1)
    assert project.snapshots() and project.snapshots(detector=True)  # noqa: PT018
    expected = {"num_workers": 2, "prefetch_factor": 4, "persistent_workers": True}
    for name, native in [("dlcache_config.json", True), ("dlcache_detector_config.json", False)]:
        saved = json.loads((folder / name).read_text())["training"]
        assert (expected | {"native": native}).items() <= saved.items()


@pytest.mark.parametrize(
    ("name", "net_type"),
    [("single", "resnet_50"), ("multi", "dekr_w18"), ("dlc-reaching", "resnet_50")],
)
def test_a_checkpoint_scores_the_same_on_both_loaders(
    projects, name, net_type, tmp_path, monkeypatch
):
    stage = open_stage(projects(name, net_type))

    def scores(batches, native):
        model = random_model(stage)
        if native:
            stage.use_native_targets(model)
        runner = build_training_runner(stage.config["runner"], tmp_path, stage.task, model, "cpu")
        monkeypatch.setattr(random, "randint", random.Random(0).randint)
        with torch.no_grad():
            loss = runner._epoch(
                itertools.islice(batches, 2 if name.startswith("dlc") else None), "eval"
            )
        return loss, runner._metadata["metrics"]["metrics/test.rmse"]

    stock = scores(stock_batches(stage, "test"), native=False)
    assert all(score > 0 for score in stock)
    assert scores(stage.open("test", "cpu"), native=True) == pytest.approx(stock, rel=0.005)


def test_shuffles_share_a_cache_that_follows_the_frames(tmp_path, capsys):
    config = pose_projects.make(tmp_path / "project", "single", "resnet_50")
    first = open_stage(config).splits["train"]
    deeplabcut.create_training_dataset(str(config), Shuffles=[1], userfeedback=False)
    capsys.readouterr()
    second = open_stage(config).splits["train"]
    assert "writing" not in capsys.readouterr().err
    assert second.data.path == first.data.path
    assert {frame.path for frame in first.frames} != {frame.path for frame in second.frames}

    path = second.frames[3].path
    cv2.imwrite(path, 0 * cv2.imread(path))
    assert not open_stage(config).splits["train"].data[3]["image"].any()
    os.truncate(path, 100)
    with pytest.raises(dlcache.Error, match=f"cannot read the frame .*{os.path.basename(path)}"):
        open_stage(config)


def test_the_manuals_examples_fit_the_code():
    assert "train_network" in check_examples("deeplabcut")
