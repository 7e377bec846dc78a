"""Releases of Ultralytics that differ from the installed one."""

import importlib
import weakref

import pytest
import trainers
import ultralytics
import yolo_sets
from ultralytics.data.dataset import YOLODataset

import dlcache.integrations.ultralytics
from dlcache.integrations.ultralytics import _recipe


def test_an_older_release_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(ultralytics, "__version__", "8.4.99")
    with pytest.raises(ImportError, match=r"8\.4\.180 or later, but Ultralytics 8\.4\.99 is"):
        importlib.reload(dlcache.integrations.ultralytics)


def test_a_dataset_that_would_keep_what_it_decodes_keeps_nothing(sets, monkeypatch):
    decode, loaded, images, alive = YOLODataset.load_image, set(), [], []

    def load_image(self, i):
        image, original, size = decode(self, i)
        self.ims[i], self.im_hw0[i], self.im_hw[i] = image, original, size
        loaded.add(i)
        images.append(weakref.ref(image))
        alive.append(sum(image() is not None for image in images))
        return image, original, size

    monkeypatch.setattr(YOLODataset, "load_image", load_image)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: {0, 1})
    trainers.loader("detect", sets("detect"), True)
    # Some are loaded again, since a sample of them decides the codec and estimates the size.
    assert loaded == set(range(48))
    assert max(alive) <= 2


def steps_of(dataset):
    if hasattr(dataset, "torch_transforms"):
        return dataset.torch_transforms.transforms
    return [dataset.transforms, *_recipe.flattened(dataset.transforms)]


@pytest.mark.parametrize("task", ["segment", "classify"])
def test_an_unknown_parameter_of_any_transform_falls_back(sets, task, caplog):
    loader = trainers.loader(task, sets(task), True, batch=2)
    for step in steps_of(loader.dataset):
        step.gamma = 2
        next(iter(loader))
        assert loader.stats() is None
        assert f"the parameter `gamma` of {type(step).__name__} is not supported" in caplog.text
        del step.gamma
        next(iter(loader))
        assert loader.stats() is not None


@pytest.mark.parametrize(("name", "mode"), [("RandomHSV", "train"), ("LetterBox", "val")])
def test_a_constructor_with_an_unknown_parameter_falls_back(sets, name, mode, caplog, monkeypatch):
    kind = getattr(ultralytics.data.augment, name)
    construct = kind.__init__

    def with_jitter(self, *arguments, jitter=0.5, **options):
        construct(self, *arguments, **options)

    monkeypatch.setattr(kind, "__init__", with_jitter)
    loader = trainers.loader("detect", sets("detect"), True, mode)
    assert len(list(loader)) == len(loader)
    assert loader.stats() is None
    assert f"the parameter `jitter` of {name}" in caplog.text


@pytest.mark.parametrize(("name", "value"), [("p", 0.5), ("gamma", 2)])
def test_an_albumentations_pipeline_that_differs_falls_back(sets, name, value, caplog):
    pytest.importorskip("albumentations")
    loader = trainers.loader("detect", sets("detect"), True)
    (step,) = [s for s in steps_of(loader.dataset) if type(s).__name__ == "Albumentations"]
    setattr(step.transform, name, value)
    next(iter(loader))
    assert loader.stats() is None
    assert name in caplog.text


def test_a_box_of_a_slightly_negative_size_is_dropped(tmp_path):
    data = yolo_sets.write_set(tmp_path / "set", "detect", (1, 1))
    (tmp_path / "set/labels/train/0.txt").write_text("0 .5 .5 .2 .3\n1 .5 .5 .3 .3")
    still = {"mosaic": 0, "scale": 0, "translate": 0}
    for loader in trainers.both("detect", data, **still):
        loader.dataset.labels[0]["bboxes"][0, 2] = -0.005
        assert next(iter(loader))["cls"].tolist() == [[1]]
