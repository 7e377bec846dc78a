"""Whole runs of `model.train`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import trainers
from trainer_pages import check_examples
from ultralytics import YOLO


def train(task, data, model=None, **changes):
    model = model or YOLO(trainers.model_file(task), task=task)
    model.train(trainer=trainers.TASKS[task][1], **trainers.settings(data, **changes))
    return model.trainer


@pytest.mark.parametrize("device", ["cpu", pytest.param("0", marks=trainers.needs_gpu)])
@pytest.mark.parametrize("task", trainers.TASKS)
def test_a_run_ends_in_a_checkpoint_that_scores_the_same_with_the_stock_loader(sets, task, device):
    trainer = train(task, sets(task), epochs=1, batch=16, plots=task == "segment", device=device)
    assert b"dlcache" not in trainer.best.read_bytes()
    ours = trainer.validator(model=trainer.best)
    stock = trainers.loader(task, sets(task), False, "val", batch=trainer.test_loader.batch_size)
    trainer.validator.dataloader = stock
    assert trainer.validator(model=trainer.best) == pytest.approx(ours)


class StoppedError(Exception):
    pass


def test_a_run_closes_its_mosaic_and_resumes_with_it_closed(sets):
    mosaics = {}

    def watched(model, stop_at):
        def note(trainer):
            if trainer.epoch == stop_at:
                raise StoppedError
            mosaics[trainer.epoch] = "Mosaic" in str(trainer.train_loader._native.config())

        model.add_callback("on_train_batch_end", note)
        return model

    model = watched(YOLO(trainers.model_file("detect")), stop_at=2)
    with pytest.raises(StoppedError):
        train("detect", sets("detect"), model, epochs=3, close_mosaic=2, batch=24)
    assert mosaics == {0: True, 1: False}
    resumed = watched(YOLO(model.trainer.last), stop_at=None)
    resumed.train(resume=True, trainer=trainers.TASKS["detect"][1])
    assert mosaics == {0: True, 1: False, 2: False}


def test_ranks_import_the_trainer_build_one_cache_and_share_the_samples(sets, tmp_path):
    settings = [
        json.dumps(trainers.settings(sets(task), model=trainers.model_file(task)))
        for task in ("detect", "classify")
    ]
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    program = ["--local-addr=127.0.0.1", Path(__file__).with_name("rank.py"), *settings]
    run = subprocess.run([*launch, *program], capture_output=True, text=True, timeout=200)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("dlcache: writing") == 3
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    for name, count in (("epoch 0", 48), ("epoch 1", 48), ("val", 11), ("classified", 11)):
        assert len(first[name] + second[name]) == len({*first[name], *second[name]}) == count
    assert first["epoch 0"] != first["epoch 1"]
    assert first["seed"] != second["seed"]


def test_the_manuals_examples_fit_the_code():
    assert "DetectionTrainer" in check_examples("ultralytics")
