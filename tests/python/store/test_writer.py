import itertools

import numpy as np
import pytest
import torch
import xxhash
from samples import noise

import dlcache
from dlcache import fields

SCHEMA = {"image": fields.Image(), "label": fields.Label()}
GOOD = {"image": np.ones((2, 3, 3), "uint8"), "label": 1}


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f8", "c8", "c16"])
@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_an_array_of_any_dtype_keeps_its_bits(tmp_path, dtype, codec):
    rows = np.random.default_rng(0).integers(0, 100, (5, 2, 3)).astype(dtype)
    with dlcache.Writer(tmp_path, {"x": fields.Array(dtype, (2, 3))}, codec=codec) as out:
        out.add_batch({"x": rows})
    np.testing.assert_array_equal(dlcache.Dataset(tmp_path).column("x"), rows, strict=True)


def test_a_batch_of_columns_writes_the_same_cache_as_single_samples(tmp_path):
    images = noise(np.random.default_rng(0), (4, 5, 6, 3))
    with dlcache.Writer(tmp_path / "one", SCHEMA) as out:
        for i, image in enumerate(images):
            out.add({"image": image, "label": i}, key=str(i))
    for name, column in {"array": images, "list": list(images)}.items():
        with dlcache.Writer(tmp_path / name, SCHEMA) as out:
            out.add_batch({"image": column, "label": range(4)}, keys=list("0123"))
    assert len({path.read_bytes() for path in tmp_path.glob("*/manifest.json")}) == 1


def test_tensors_views_and_other_byte_orders_are_read_by_value(tmp_path):
    value = np.arange(6, dtype="int32").reshape(2, 3)
    forms = [np.asfortranarray(value), value.astype(">i4"), torch.tensor(value), value.tolist()]
    with dlcache.Writer(tmp_path, {"x": fields.Array("int32", (2, 3))}) as out:
        for form in forms:
            out.add({"x": form})
    assert dlcache.Dataset(tmp_path).column("x").tolist() == [value.tolist()] * 4


def test_splits_may_overlap_and_metadata_is_kept(tmp_path):
    with dlcache.Writer(tmp_path, {"label": fields.Label()}, metadata={"fps": [30, "é"]}) as out:
        for label, split in enumerate(["train", ["train", "val"], "val"]):
            out.add({"label": label}, split=split)
    found = {
        s: dlcache.Dataset(tmp_path, s).column("label").tolist() for s in ("train", "val", None)
    }
    assert found == {"train": [0, 1], "val": [1, 2], None: [0, 1, 2]}
    assert dlcache.Dataset(tmp_path).metadata == {"fps": [30, "é"]}


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (GOOD | {"image": np.ones((3, 4, 5), "uint8")}, "height, width, channels"),
        (GOOD | {"image": np.full((2, 2, 3), 0.5)}, "cannot represent the value 0.5"),
        (GOOD | {"image": np.full((2, 2, 3), 256)}, "cannot represent the value 256"),
        (GOOD | {"image": np.ones((0, 2, 3), "uint8")}, "at least one pixel"),
        (GOOD | {"label": 2}, "label 2"),
        (GOOD | {"label": "cat"}, "holds int64"),
        (GOOD | {"lable": 0}, "no field 'lable'"),
        ({"label": 0}, "image"),
    ],
)
def test_a_wrong_sample_is_named_and_loses_nothing(tmp_path, sample, message):
    with dlcache.Writer(tmp_path, SCHEMA, classes=["cat", "dog"]) as out:
        out.add(GOOD)
        with pytest.raises((ValueError, TypeError), match=message):
            out.add(sample)
        out.add(GOOD)
    np.testing.assert_equal(list(dlcache.Dataset(tmp_path)), [GOOD, GOOD])


def test_an_exception_keeps_the_earlier_cache(tmp_path):
    def write(count, then=lambda: None):
        with dlcache.Writer(tmp_path, SCHEMA) as out:
            for _ in range(count):
                out.add(GOOD)
            then()

    write(1)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(ZeroDivisionError):
        write(2, then=lambda: 1 / 0)
    assert sorted(tmp_path.rglob("*")) == before
    assert len(dlcache.Dataset(tmp_path)) == 1


def test_a_writer_that_is_never_closed_warns_and_writes_nothing(tmp_path):
    out = dlcache.Writer(tmp_path / "cache", SCHEMA)
    out.add(GOOD)
    with pytest.warns(UserWarning, match="never closed"):
        del out
    assert list(tmp_path.iterdir()) == []


def test_a_folder_of_other_files_is_refused_untouched(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(dlcache.Error, match="not a cache"):
        dlcache.Writer(tmp_path, SCHEMA)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("name", ["index", "matrix", "", "boxes_offsets"])
def test_a_field_cannot_take_a_name_that_batches_use(tmp_path, name):
    with pytest.raises(ValueError, match="reserved"):
        dlcache.Writer(tmp_path, {name: fields.Label(), "boxes": fields.Boxes()})


def test_an_image_added_before_a_keyed_boundary_leaves_the_later_shards_as_they_were(tmp_path):
    candidates = map(str, itertools.count())
    last = next(key for key in candidates if xxhash.xxh3_64_intdigest(key.encode()) < 2**48)

    def shards(keys):
        with dlcache.Writer(tmp_path, {"image": fields.Image()}, prune=True) as out:
            for key in keys:
                out.add({"image": np.full((2, 2, 3), len(key), np.uint8)}, key=key)
        return set((tmp_path / "shards").glob("*.pixels"))

    before, after = shards([last, last, last, "z"]), shards(["a", last, last, last, "z"])
    assert (len(before), len(after), len(before & after)) == (2, 2, 1)


@pytest.mark.parametrize("box", [(3, 0, 2, 1), (0, 3, 1, 2), (0, np.nan, 1, 1), (0, 0, np.inf, 1)])
@pytest.mark.parametrize("way", ["add", "rows", "array", "list", "offsets"])
def test_a_reversed_or_undefined_box_is_refused_however_it_is_added(tmp_path, way, box):
    good = np.float32([[-5, -5, 9, 9], [2, 3, 2, 3]] * 4000)
    bad = np.vstack([good[1:], np.float32([box])])
    with dlcache.Writer(tmp_path, {"boxes": fields.Boxes()}) as out:

        def add(boxes):
            if way == "add":
                out.add({"boxes": boxes})
            elif way == "rows":
                out.add({"boxes": dlcache.RowSource(boxes.shape, lambda a, b: boxes[a:b])})
            elif way == "offsets":
                out.add_batch({"boxes": boxes, "instance_offsets": [0, len(boxes)]})
            else:
                out.add_batch({"boxes": boxes[None] if way == "array" else [boxes]})

        with pytest.raises(ValueError, match=r'sample 0: field "boxes", box 7999 is \('):
            add(bad)
        add(good)
    np.testing.assert_equal(list(dlcache.Dataset(tmp_path)), [{"boxes": good}])


@pytest.mark.parametrize("vertex", [(np.nan, 0), (0, np.inf)])
def test_a_polygon_with_an_undefined_vertex_is_refused(tmp_path, vertex):
    rows = [[*vertex, 0, 0], [20, 1, 0, 0], [20, 20, 0, 0]]
    with (
        dlcache.Writer(tmp_path, {"polygons": fields.Polygons()}) as out,
        pytest.raises(ValueError, match="vertex 0: x and y must be finite"),
    ):
        out.add({"polygons": rows})
