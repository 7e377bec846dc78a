"""A transform that mixes samples refuses the targets that it cannot mix."""

import numpy as np
import PIL.Image
import pytest
from scenes import LABELLED, labelled_sample, write

import dlcache
from dlcache import fields, presets, views
from dlcache import transforms as T

MIXES = [T.MixUp(), T.CutMix(), T.Mosaic(8)]
IMAGE = np.zeros((8, 8, 3), "uint8")
UNMIXABLE = {
    "multi_hot": (fields.Array("float32", (3,)), [1, 0, 1]),
    "age": (fields.Array("int64", ()), 40),
    "caption": (fields.Text(), "a cat"),
    "blob": (fields.Bytes(), b"cat"),
    "landmarks": (fields.Keypoints((1,), per_instance=False), [[1, 1, 2]]),
}


def labelled(path, labels, **more):
    schema = {"image": fields.Image(), "label": fields.Label()}
    schema |= {name: field for name, (field, _) in more.items()}
    values = {name: value for name, (_, value) in more.items()}
    samples = [{"image": IMAGE, "label": label, **values} for label in labels]
    return write(path, samples, schema, classes=["a", "b"])


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("name", UNMIXABLE)
def test_a_field_that_cannot_be_mixed_is_refused_unless_it_is_left_out(tmp_path, mix, name):
    data = labelled(tmp_path, [0, 1], **{name: UNMIXABLE[name]})
    for step in mix, T.RandomApply([mix]):
        with pytest.raises(ValueError, match=f'{type(mix).__name__}: field "{name}" cannot be mix'):
            dlcache.Loader(data, transforms=[step])
    batch = dlcache.Loader(data, 2, transforms=[mix], fields=["image", "label"]).peek()
    np.testing.assert_allclose(batch["label"].sum(1), 1, atol=1e-6)


def test_beside_instances_only_a_mosaic_takes_such_a_field_for_a_note(tmp_path):
    schema = LABELLED | {"camera": fields.Text()}
    data = write(tmp_path, [labelled_sample(8, 8) | {"camera": "left"}], schema)
    assert dlcache.Loader(data, transforms=presets.yolo(16, flip_index=())).peek()["camera"] == [
        "left"
    ]
    with pytest.raises(ValueError, match='field "camera" cannot be mixed'):
        dlcache.Loader(data, transforms=[T.CutMix()])


def test_a_mosaic_refuses_keypoints_of_the_whole_sample_beside_instances_too(tmp_path):
    schema = LABELLED | {"corners": fields.Keypoints((2,), per_instance=False)}
    data = write(tmp_path, [labelled_sample(8, 8) | {"corners": np.ones((2, 3))}], schema)
    with pytest.raises(ValueError, match='field "corners" cannot be mixed'):
        dlcache.Loader(data, transforms=[T.Mosaic(8)])


@pytest.mark.parametrize("mix", MIXES)
def test_the_fields_that_say_where_a_sample_came_from_are_the_first_samples(tmp_path, mix):
    for name, height in {"a": 8, "b": 16}.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        PIL.Image.new("RGB", (8, height)).save(tmp_path / "photos" / name / "0.png")
    dlcache.build(tmp_path / "photos", tmp_path / "cache", quiet=True)
    windows = views.Windows(dlcache.Dataset(tmp_path / "cache"), 8)
    batch = dlcache.Loader(windows, 3, transforms=[mix], seed=0).peek()
    assert batch["original_size"].tolist() == [[8, 8], [16, 8], [16, 8]]
    assert batch["origin"].tolist() == [[0, 0], [0, 0], [8, 0]]


@pytest.mark.parametrize("mix", MIXES)
def test_an_unlabelled_sample_is_refused_by_name_even_as_a_partner(tmp_path, mix):
    data = labelled(tmp_path, [0, -1])
    for rows in [1], [0] + [1] * 50:
        with pytest.raises(dlcache.Error, match='sample 1: field "label" has the label -1'):
            dlcache.Loader(data, sampler=rows, transforms=[mix], seed=0).peek()
    assert dlcache.Loader(data, 2).peek()["label"].tolist() == [0, -1]
    sound = data.subset(data.column("label") >= 0)
    np.testing.assert_allclose(dlcache.Loader(sound, transforms=[mix]).peek()["label"], [[1, 0]])
