"""A cache of format version 1 keeps its contents and order. Never change it or these values."""

import jsonschema
import numpy as np
import pytest
import reference_reader
from manifests import SCHEMA
from programs import ROOT

import dlcache
from dlcache import fields, samplers

GOLDEN = ROOT / "formats/golden-v1"

NUMBERS = {
    "bool": [True, False],
    "uint8": [255, 1],
    "int8": [-128, 2],
    "uint16": [65535, 258],
    "int16": [-32768, 259],
    "uint32": [2**32 - 1, 0x01020304],
    "int32": [-(2**31), 0x02030405],
    "uint64": [2**64 - 1, 0x0102030405060708],
    "int64": [-(2**63), 0x0203040506070809],
    "float16": [-65504.0, 0.333251953125],
    "float32": [float("nan"), 0.15625],
    "float64": [float("-inf"), 0.1],
    "complex64": [1.5 - 2j, 0.25j],
    "complex128": [0.1 + 0.2j, -3.0],
}
FIELDS = {
    "image": fields.Image(codec="raw", tile=16),
    "packed": fields.Image(codec="zstd", tile=16),
    "photo": fields.Image(codec="jpeg", quality=90, tile=16),
    "grey": fields.Image(channels=1, codec="jpeg", quality=75),
    "bands": fields.Image("uint16", 4, codec="zstd", tile=16),
    "height": fields.Image("int16", 1, codec="zstd"),
    "depth": fields.Image("float32", 2, codec="zstd"),
    "mask": fields.Mask(codec="raw"),
    "segments": fields.Mask("int32", codec="zstd", tile=16),
    "label": fields.Label(codec="raw"),
    "categories": fields.Label(per_instance=True, codec="raw"),
    "boxes": fields.Boxes(codec="raw"),
    "keypoints": fields.Keypoints((None, 2), codec="zstd"),
    "polygons": fields.Polygons(codec="raw"),
    "caption": fields.Text(codec="raw"),
    "blob": fields.Bytes(codec="zstd"),
    # Two rows fill a row group.
    "row": fields.Array("uint8", (30_000,), codec="zstd"),
    # Empty, small, or large and in several chunks.
    "track": fields.Array("int32", (None, 2, None), codec="zstd"),
    "matrix2": fields.Array("float64", (2, 2), codec="raw"),
    **{name: fields.Array(name, (2,), codec="zstd") for name in NUMBERS},
}
KEYS = ["a/0.png", "사진/1", None, None, "twice", "twice", "line\r\nend"]
SIZES = [(3, 4), (1, 1), (18, 20), (2, 5), (17, 3), (4, 4), (5, 2)]
TRACKS = [(0, 2, 3), (2, 2, 1), (1, 2, 0), (3, 2, 2), (400, 2, 100), (1, 2, 1), (2, 2, 5)]
SPLITS = {"train": [0, 1, 2, 3, 4, 5, 6], "val": [1, 2, 3, 6], "listed": [0, 3, 5]}


def sample(i):
    y, x, c = np.indices((*SIZES[i], 4))
    smooth = 20 * i + 3 * y + 2 * x + 10 * c
    rough = 37 * y * y + 101 * x + 59 * c * (y + 1) + i
    count = i % 3
    return {
        "image": (rough[..., :3] % 256).astype("uint8"),
        "packed": (rough[..., 1:] % 256).astype("uint8"),
        "photo": smooth[..., :3].astype("uint8"),
        "grey": smooth[..., :1].astype("uint8"),
        "bands": (rough * 257 % 65536).astype("uint16"),
        "height": (100 - rough[..., :1]).astype("int16"),
        "depth": (smooth[..., :2] / 8).astype("float32"),
        "mask": ((y + x + i)[..., 0] % 3).astype("uint8"),
        "segments": (70_000 * (y // 4) - x // 4)[..., 0].astype("int32"),
        "label": np.int64([0, 1, 2, -1, 2, 1, 0][i]),
        "categories": np.array([2, 0], "int64")[:count],
        "boxes": np.array([[0, 0, 1, 1], [0.5, 0.25, 2, 1.75 + i]], "float32")[:count],
        "keypoints": np.float32([[[0.5, 0.5, 2], [0, 0, 0]], [[1, 1, 1], [1.5, i, 2]]])[:count],
        "polygons": np.float32([[0, 0, 0, 0], [1, 0, 0, 0], [0.5, 1, 0, 0]])[: 3 * bool(count)],
        "caption": ["", "a cat", "é", "一\n二", "4", "5", "6"][i],
        "blob": b"\0\r\n\xff" * i,
        "row": (np.arange(30_000) // 5000 + i).astype("uint8"),
        "track": (np.indices(TRACKS[i]).sum(0) % 4 - i).astype("int32"),
        "matrix2": np.array([[i, 0.5], [-1, 1e300]]),
        **{name: np.roll(np.array(values, name), i) for name, values in NUMBERS.items()},
    }


def assert_is_sample(values, i):
    expected = sample(i)
    assert list(values) == list(expected)
    for name, value in expected.items():
        if FIELDS[name].codec == "jpeg":
            np.testing.assert_allclose(values[name], value, atol=4, strict=True)
        elif isinstance(value, str | bytes):
            assert values[name] == value
        else:
            np.testing.assert_array_equal(values[name], value, name, strict=True)


def test_it_says_what_it_holds():
    data = dlcache.Dataset(GOLDEN)
    assert data.fields == FIELDS
    assert list(data.classes) == ["cat", "dög", "새"]
    assert data.metadata == {"flip_index": [1, 0], "note": {"nested": [1.5, None, True]}}
    assert [data.key(i) for i in range(len(data))] == KEYS
    assert sorted(data.splits) == sorted(SPLITS)


@pytest.mark.parametrize("mode", ["ram", "disk"])
@pytest.mark.parametrize("split", SPLITS)
def test_its_samples_are_as_they_were_written(mode, split):
    data = dlcache.Dataset(GOLDEN, split=split, cache=mode, verify=True)
    assert len(data) == len(SPLITS[split])
    for index, i in enumerate(SPLITS[split]):
        assert_is_sample(data[index], i)


def test_its_lossy_pixels_decode_as_they_did():
    values = dlcache.Dataset(GOLDEN)[2]
    # Where four tiles meet.
    assert values["photo"][15:17, 15:17].tolist() == [
        [[114, 124, 134], [117, 127, 137]],
        [[118, 128, 138], [120, 130, 140]],
    ]
    assert values["grey"][17, 16:, 0].tolist() == [122, 123, 125, 127]


def test_the_specification_still_describes_it():
    manifest = reference_reader.read_manifest(GOLDEN)
    jsonschema.validate(manifest, SCHEMA)
    assert [shard["samples"] for shard in manifest["shards"]] == [3, 1, 3]
    assert "list" in manifest["splits"]["listed"]
    assert {name: reference_reader.read_split(GOLDEN, name) for name in SPLITS} == SPLITS
    data = dlcache.Dataset(GOLDEN)
    for i, (key, values) in enumerate(reference_reader.read_samples(GOLDEN)):
        assert (key.decode() or None) == KEYS[i]
        values |= {"caption": bytes(values["caption"]).decode(), "blob": bytes(values["blob"])}
        np.testing.assert_equal(values, data[i])


def loader(**options):
    return dlcache.Loader(dlcache.Dataset(GOLDEN), 2, fields=["label"], **options)


def order(batches):
    return [index for batch in batches for index in batch["index"].tolist()]


@pytest.mark.parametrize(
    ("options", "epochs"),
    [
        ({"shuffle": True, "seed": 0}, [[6, 0, 3, 4, 5, 1, 2], [0, 1, 4, 2, 3, 5, 6]]),
        ({"shuffle": True, "seed": 2**63 + 1}, [[0, 4, 1, 2, 6, 3, 5], [5, 0, 4, 3, 2, 1, 6]]),
        ({"shuffle": True, "seed": 0, "rank": 1, "world_size": 2}, [[3, 4, 2, 6], [4, 2, 6, 0]]),
        (
            {"sampler": samplers.BlockShuffle(2, 2), "seed": 0},
            [[6, 4, 3, 5, 2, 0, 1], [3, 4, 5, 2, 0, 6, 1]],
        ),
        (
            {"sampler": samplers.Weighted([1, 0, 2, 3, 1, 1, 4]), "seed": 0},
            [[6, 0, 6, 6, 2, 4, 2], [3, 3, 3, 3, 6, 4, 3]],
        ),
    ],
)
def test_its_shuffle_order_is_as_it_was(options, epochs):
    batches = loader(**options)
    assert [order(batches) for _ in epochs] == epochs


def test_a_state_that_was_saved_on_it_still_resumes():
    resumed = loader(shuffle=True, seed=9)
    resumed.load_state_dict(
        {
            "batches": 1,
            "cache_id": "c1f953d8da549e1ae6939b211d8919e8",
            "epoch": 1,
            "epoch_size": 7,
            "global_batch_size": 2,
            "next_epoch": 2,
            "order": "shuffle",
            "dataset": "split train",
            "seed": 0,
            "version": 1,
        }
    )
    assert order(resumed) == [4, 2, 3, 5, 6]
