"""The field kind for multi-label and real-valued targets."""

import json

import jsonschema
import numpy as np
import pytest
import reference_reader
from manifests import SCHEMA
from scenes import write

import dlcache
from dlcache import fields, samplers
from dlcache import transforms as T

HOT = np.array([[1, 0, 1], [0, 1, 1]], "float32")
FIELDS = {"image": fields.Image(), "label": fields.Target((3,)), "age": fields.Target()}


def black_and_white(path, ages=(10, 50), **options):
    samples = [
        {"image": np.full((16, 16, 3), level, "uint8"), "label": hot, "age": age}
        for level, hot, age in zip((0, 255), HOT, ages, strict=True)
    ]
    return write(path, samples, FIELDS, **options)


def test_targets_reach_batches_and_the_reference_reader_as_they_were_written(tmp_path):
    data = black_and_white(tmp_path, (-1.5, np.nan))
    for steps in [], [T.RandomHorizontalFlip()]:
        batch = dlcache.Loader(data, 2, transforms=steps).peek()
        np.testing.assert_array_equal(batch["label"], HOT, strict=True)
        np.testing.assert_array_equal(batch["age"], np.float32([-1.5, np.nan]), strict=True)
    stored = [values["label"] for _, values in reference_reader.read_samples(tmp_path)]
    np.testing.assert_array_equal(stored, HOT)
    jsonschema.validate(reference_reader.read_manifest(tmp_path), SCHEMA)
    assert data.fields["label"] == fields.Target((3,), codec="raw")


@pytest.mark.parametrize(("field", "named"), [(fields.Target(), ["target"]), (fields.Label(), [])])
def test_only_a_cache_with_a_target_names_the_feature(tmp_path, field, named):
    write(tmp_path, [{"label": 1}], {"label": field})
    assert json.loads((tmp_path / "manifest.json").read_text())["features"] == named


@pytest.mark.parametrize("shape", [(None,), (0,), (2, 2)])
def test_a_target_is_a_number_or_a_vector_of_fixed_length(shape):
    with pytest.raises(ValueError, match="one number, or a vector"):
        fields.Target(shape)


def test_an_infinite_target_is_refused_alone_and_in_a_batch(tmp_path):
    with dlcache.Writer(tmp_path, {"label": fields.Target((3,))}) as out:
        with pytest.raises(ValueError, match="infinite"):
            out.add({"label": [0, np.inf, 0]})
        with pytest.raises(ValueError, match="infinite"):
            out.add_batch({"label": np.array([[0, 0, 0], [0, 0, -np.inf]])})
        out.add_batch({"label": HOT.astype(bool)})
    np.testing.assert_array_equal(dlcache.Dataset(tmp_path).column("label"), HOT)


@pytest.mark.parametrize("classes", [[], ["a", "b", "c"], ["x", "y"]])
@pytest.mark.parametrize("mix", [T.MixUp(), T.CutMix(), T.RandomApply([T.MixUp(num_classes=3)])])
def test_a_target_is_mixed_with_the_weight_of_the_pixels(tmp_path, mix, classes):
    data = black_and_white(tmp_path, classes=classes)
    batch = dlcache.Loader(data, 64, sampler=[0, 1] * 32, transforms=[mix], seed=0).peek()
    white = batch["image"].mean((1, 2, 3)) / 255
    assert np.count_nonzero((white > 0.05) & (white < 0.95)) > 5
    np.testing.assert_allclose(batch["age"], 10 + 40 * white, atol=0.1)
    np.testing.assert_allclose(batch["label"], np.c_[1 - white, white, [1] * 64], atol=0.003)


def test_a_mix_is_unlabelled_where_an_unlabelled_sample_shows(tmp_path):
    data = black_and_white(tmp_path, (10, np.nan))
    batch = dlcache.Loader(data, 64, sampler=[0, 1] * 32, transforms=[T.CutMix()], seed=0).peek()
    shows = batch["image"].any((1, 2, 3))
    assert 0 < shows.sum() < 64
    np.testing.assert_array_equal(batch["age"], np.where(shows, np.nan, 10))


def test_vectors_are_not_taken_for_a_samplers_weights(tmp_path):
    labels = black_and_white(tmp_path).column("label")
    with pytest.raises(TypeError, match="sequence of numbers"):
        samplers.Weighted(labels)
