"""`dlcache yolo`."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import trainers
from ultralytics import YOLO
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils.callbacks.base import default_callbacks

from dlcache import __main__


class StoppedError(Exception):
    pass


@pytest.fixture
def yolo():
    """Runs the command in this process, which saves importing Ultralytics again."""

    def run(*words, **settings):
        sys.argv[:] = ["dlcache", "yolo", *words, *as_words(settings)]
        __main__.main()

    earlier = list(sys.argv)
    yield run
    sys.argv[:] = earlier


@pytest.fixture
def started(monkeypatch):
    """The trainers that the command starts. They do not train."""
    found = []

    def note(trainer):
        found.append(trainer)
        raise StoppedError

    monkeypatch.setattr(BaseTrainer, "train", note)
    return found


def as_words(settings):
    return [f"{name}={value}" for name, value in settings.items()]


def settings(task, data, **changes):
    return trainers.settings(data, model=trainers.model_file(task), **changes)


@pytest.mark.parametrize("task", trainers.TASKS)
def test_each_task_gets_its_trainer(yolo, started, sets, task):
    with pytest.raises(StoppedError):
        yolo(task, "train", **settings(task, sets(task), lr0=0.125))
    assert [(type(each), each.args.lr0) for each in started] == [(trainers.TASKS[task][1], 0.125)]


def test_each_dataset_of_a_list_gets_the_trainer(yolo, started, sets):
    yolo("train", **settings("detect", [sets("detect"), sets("segment")]))
    assert [type(each) for each in started] == [trainers.TASKS["detect"][1]] * 2


def test_another_kind_of_model_keeps_its_trainer_and_a_notice_says_so(yolo, started, sets, caplog):
    model = Path("rtdetr-tiny.yaml")
    layers = json.loads(Path(trainers.model_file("detect")).read_text())
    model.write_text(json.dumps(layers | {"head": [[[2, 3], 1, "RTDETRDecoder", ["nc", 32, 4]]]}))
    with pytest.raises(StoppedError):
        yolo("train", **trainers.settings(sets("detect"), model=model))
    assert type(started[0]).__name__ == "RTDETRTrainer"
    assert "RTDETRTrainer is not supported" in caplog.text


def test_a_run_resumes_from_the_cache_and_its_model_validates_and_predicts(yolo, sets, monkeypatch):
    epochs, stop_at = {}, [1]

    def note(trainer):
        if trainer.epoch in stop_at:
            raise StoppedError
        loaders = trainer.train_loader, trainer.test_loader
        epochs[trainer.epoch] = [loader.stats() is not None for loader in loaders]

    monkeypatch.setitem(default_callbacks, "on_train_batch_end", [note])
    with pytest.raises(StoppedError):
        yolo("detect", "train", **settings("detect", sets("detect"), epochs=2, batch=24))
    stop_at.clear()
    yolo("train", "resume", model="runs/train/weights/last.pt")
    assert epochs == {0: [True, True], 1: [True, True]}
    rows = csv.DictReader(Path("runs/train/results.csv").read_text().splitlines())
    assert [row["epoch"] for row in rows] == ["1", "2"]

    validators = []
    monkeypatch.setitem(default_callbacks, "on_val_end", [validators.append])
    best = {"model": "runs/train/weights/best.pt", "project": Path("runs").absolute()}
    yolo("val", **best, data=sets("detect"), plots=False)
    assert [(type(each), each.seen) for each in validators] == [(DetectionValidator, 11)]
    # Ultralytics saves the pictures by default only when it runs as a command.
    yolo("predict", **best, source=Path(sets("detect")).parent / "images/val/0.png")
    assert [path.name for path in Path("runs/predict").iterdir()] == ["0.jpg"]
    assert YOLO.train.__module__ == "ultralytics.engine.model"


def test_a_wrong_argument_gets_ultralytics_own_message(yolo):
    with pytest.raises(SyntaxError, match="is not a valid YOLO argument"):
        yolo("train", epoks=1)


@pytest.mark.parametrize(
    ("module", "remedy"),
    [("None", "pip install ultralytics"), ("Old", "Ultralytics 8.4.180 or later")],
)
def test_an_absent_or_old_ultralytics_is_named(module, remedy):
    program = f"""if True:
        import runpy, sys
        class Old: __version__ = "8.3.0"
        sys.modules["ultralytics"] = {module}
        runpy.run_module("dlcache", run_name="__main__")
    """
    run = subprocess.run([sys.executable, "-c", program, "yolo"], capture_output=True, text=True)
    assert run.returncode == 1
    assert remedy in run.stderr
    assert "Traceback" not in run.stderr


def test_the_ranks_that_ultralytics_starts_use_the_cache_and_count_each_sample_once(sets):
    pytest.importorskip("cloudpickle", reason="Ultralytics needs it to start ranks")
    program = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import cpu_ranks"
    words = ["yolo", "train", *as_words(settings("classify", sets("classify"), epochs=1))]
    run = subprocess.run(
        [sys.executable, "-c", f"{program}; cpu_ranks.main()", *words],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stderr.count("dlcache: writing") == 2
    first, second = (json.loads(Path(f"{rank}-0.json").read_text()) for rank in (0, 1))
    for facts in (first, second):
        assert facts["loaders"] == ["dlcache.integrations.ultralytics._classify"] * 2
    assert first["counted"] == first["given"] + second["given"] == 11
