"""Dense fields keep every value, under every codec."""

import json

import jsonschema
import numpy as np
import pytest
import reference_reader
from programs import ROOT
from samples import noise

import dlcache
from dlcache import fields


def depth_of(dtype, channels=1):
    values = noise(np.random.default_rng(0), (150, 140, channels), dtype)
    values[:90] = 7
    values[20:30, 40:50] = np.nan if dtype == "float32" else 0
    return values


def written(cache, schema, samples, **options):
    with dlcache.Writer(cache, schema, **options) as out:
        for sample in samples:
            out.add(sample)
    return dlcache.Dataset(cache)


@pytest.mark.parametrize("codec", ["raw", "packed", "zstd", "jpeg"])
@pytest.mark.parametrize(
    ("dtype", "channels", "tile"),
    [("uint8", 3, None), ("uint16", 1, None), ("int16", 2, 32), ("float32", 1, 32)],
)
def test_no_codec_of_a_writer_changes_a_value(cache, codec, dtype, channels, tile):
    depth = depth_of(dtype, channels)
    schema = {"depth": fields.Dense(dtype, channels, tile=tile)}
    data = written(cache, schema, [{"depth": depth}], codec=codec)
    small = "zstd" if dtype == "float32" else "packed"
    assert data.fields["depth"].codec == (small if codec in ("packed", "jpeg") else codec)
    assert isinstance(data.fields["depth"], fields.Dense)
    np.testing.assert_array_equal(data[0]["depth"], depth, strict=True)
    ((_, sample),) = reference_reader.read_samples(cache)
    np.testing.assert_array_equal(sample["depth"], depth, strict=True)


def test_the_manifest_names_a_feature_that_older_readers_lack(cache):
    written(cache, {"depth": fields.Dense()}, [{"depth": np.ones((2, 3))}])
    manifest = reference_reader.read_manifest(cache)
    assert manifest["features"] == ["dense"]
    jsonschema.validate(manifest, json.loads((ROOT / "formats/manifest.schema.json").read_text()))


def test_one_channel_needs_no_axis_of_its_own(cache):
    with dlcache.Writer(cache, {"depth": fields.Dense()}) as out:
        out.add({"depth": np.ones((2, 3))})
        out.add_batch({"depth": np.ones((1, 2, 3))})
        out.add_batch({"depth": [np.ones((2, 3)), np.ones((2, 3))]})
        with pytest.raises(
            ValueError, match=r"dense field has the shape \(height, width, channels"
        ):
            out.add({"depth": np.ones((1, 2, 3))})
    assert [sample["depth"].shape for sample in dlcache.Dataset(cache)] == [(2, 3, 1)] * 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dtype": "uint8", "codec": "jpeg"}, "the jpeg codec supports only"),
        ({"codec": "packed"}, "Use the zstd codec"),
        ({"dtype": "int32"}, "dense fields must be uint8, uint16, int16 or float32"),
        ({"channels": 0}, "dense fields must have 1 to 65535 channels"),
    ],
)
def test_a_form_that_cannot_be_stored_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        fields.Dense(**options)
