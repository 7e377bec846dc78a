"""What the library writes is what formats/README.md says."""

import json

import jsonschema
import numpy as np
import pytest
import reference_reader
import xxhash
from manifests import SCHEMA
from PIL import Image
from samples import image_dataset, noise, sample_of_every_kind

import dlcache
from dlcache import fields


def test_a_reader_written_from_the_specification_reads_every_kind(every_kind):
    samples = list(reference_reader.read_samples(every_kind.path))
    assert [key.decode() for key, _ in samples] == ["", *(f"사진/{i}" for i in range(1, 12))]
    for i, (_, values) in enumerate(samples):
        expected = sample_of_every_kind(i)
        assert values.pop("caption").tobytes().decode() == expected.pop("caption")
        assert values.pop("blob").tobytes() == expected.pop("blob")
        np.testing.assert_equal(values, expected)
    jsonschema.validate(reference_reader.read_manifest(every_kind.path), SCHEMA)


@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_it_follows_row_groups_and_both_forms_of_split(tmp_path, codec):
    rows = noise(np.random.default_rng(0), (300, 2000), "float32")
    with dlcache.Writer(tmp_path, {"row": fields.Array("float32", (2000,))}, codec=codec) as out:
        for i, row in enumerate(rows):
            out.add({"row": row}, split=["odd" if i % 2 else "even", *["late"] * (i >= 250)])
    manifest = reference_reader.read_manifest(tmp_path)
    jsonschema.validate(manifest, SCHEMA)
    assert "list" in manifest["splits"]["odd"]
    assert reference_reader.read_split(tmp_path, "odd") == list(range(1, 300, 2))
    assert reference_reader.read_split(tmp_path, "late") == list(range(250, 300))
    np.testing.assert_equal([v["row"] for _, v in reference_reader.read_samples(tmp_path)], rows)


def test_it_reads_a_raw_image_that_is_large_enough_for_tiles(tmp_path):
    scene = noise(np.random.default_rng(0), (3000, 3001, 3), "uint16")
    image_dataset(tmp_path, [scene])
    [(_, values)] = reference_reader.read_samples(tmp_path)
    assert np.array_equal(values["image"], scene)


def test_the_schema_describes_a_jpeg_field(tmp_path):
    image_dataset(tmp_path, [np.zeros((1, 1, 3), "uint8")], codec="jpeg")
    manifest = reference_reader.read_manifest(tmp_path)
    jsonschema.validate(manifest, SCHEMA)
    assert (manifest["fields"][0]["codec"], manifest["fields"][0]["quality"]) == ("jpeg", 90)


def test_it_reads_what_the_compiler_writes(tmp_path):
    pixels = noise(np.random.default_rng(0), (150, 200, 3))
    (tmp_path / "source/cat").mkdir(parents=True)
    Image.fromarray(pixels).save(tmp_path / "source/cat/1.png")
    dlcache.build(tmp_path / "source", tmp_path / "cache", format="classes", codec="zstd")
    jsonschema.validate(reference_reader.read_manifest(tmp_path / "cache"), SCHEMA)
    np.testing.assert_equal(
        list(reference_reader.read_samples(tmp_path / "cache")),
        [(b"cat/1.png", {"image": pixels, "label": 0, "original_size": [150, 200]})],
    )


def rewrite_manifest(cache, **changes):
    manifest = reference_reader.read_manifest(cache) | changes
    del manifest["dlcache_checksum"]
    rest = json.dumps(manifest)[1:]
    checksum = xxhash.xxh3_128_hexdigest(rest.encode())
    (cache / "manifest.json").write_text(f'{{"dlcache_checksum": "{checksum}",\n{rest}')


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "format version 2"), ({"features": ["holograms"]}, "holograms")],
)
def test_an_unknown_version_or_feature_is_refused_by_name(tmp_path, change, message):
    image_dataset(tmp_path, [np.zeros((1, 1, 3), "uint8")])
    rewrite_manifest(tmp_path, **change)
    with pytest.raises(dlcache.Error, match=message):
        dlcache.Dataset(tmp_path)


def test_an_unknown_member_of_the_manifest_is_ignored(tmp_path):
    image_dataset(tmp_path, [np.full((1, 1, 3), 7, "uint8")])
    rewrite_manifest(tmp_path, statistics={"mean": 7})
    assert dlcache.Dataset(tmp_path)[0]["image"].tolist() == [[[7, 7, 7]]]
