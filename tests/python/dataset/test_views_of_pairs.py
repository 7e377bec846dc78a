"""Windows and clips of dense fields, and of images at a whole multiple of the first one's size."""

import numpy as np
import pytest
from samples import noise

import dlcache
from dlcache import fields, views

SCHEMA = {"image": fields.Image(), "target": fields.Image(), "depth": fields.Dense()}


def frames(cache, target_size):
    rng = np.random.default_rng(0)
    samples = [
        {
            "image": noise(rng, (8, 12, 3)),
            "target": noise(rng, (*target_size, 3)),
            "depth": noise(rng, (8, 12, 1), "float32"),
        }
        for _ in range(2)
    ]
    with dlcache.Writer(cache, SCHEMA | {"video": fields.Label()}) as out:
        for sample in samples:
            out.add(sample | {"video": 0})
    return dlcache.Dataset(cache), samples


def test_a_window_is_measured_in_the_first_image(cache):
    data, samples = frames(cache, (24, 36))
    window = views.Windows(data, (4, 6))[3]
    np.testing.assert_array_equal(window["image"], samples[0]["image"][4:, 6:])
    np.testing.assert_array_equal(window["depth"], samples[0]["depth"][4:, 6:])
    np.testing.assert_array_equal(window["target"], samples[0]["target"][12:, 18:])


def test_a_loader_never_measures_a_window_in_the_larger_image(cache):
    windows = views.Windows(frames(cache, (24, 36))[0], 4)
    assert dlcache.Loader(windows, fields=["depth", "target"]).peek()["target"].shape[2:] == (
        12,
        12,
    )
    with pytest.raises(dlcache.Error, match='measured in pixels of field "image"'):
        dlcache.Loader(windows, fields=["target"]).peek()


def test_a_window_that_overhangs_has_holes_there(cache):
    data, samples = frames(cache, (8, 12))
    depth = views.Windows(data, 8)[1]["depth"]
    np.testing.assert_array_equal(depth[:, :4], samples[0]["depth"][:, 8:])
    assert np.isnan(depth[:, 4:]).all()


def test_a_clip_stacks_each_field_at_its_own_size(cache):
    data, samples = frames(cache, (16, 24))
    clip = views.Clips(data, 2)[0]
    for name in SCHEMA:
        np.testing.assert_array_equal(clip[name], [sample[name] for sample in samples])


@pytest.mark.parametrize("size", [(16, 12), (12, 18), (4, 6)])
def test_any_other_size_is_refused(cache, size):
    with pytest.raises(dlcache.Error, match="size of the first, or a whole multiple"):
        views.Windows(frames(cache, size)[0], 4)
