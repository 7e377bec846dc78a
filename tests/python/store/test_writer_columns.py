"""Ragged columns, and the example that converts an NPZ."""

import importlib.util
import sys
import tracemalloc

import numpy as np
import pytest
from programs import ROOT

import dlcache
from dlcache import fields

SCHEMA = {
    "signal": fields.Array("float32", (2, 5)),
    "moves": fields.Array("int32", (None,)),
    "name": fields.Text(),
}
SIGNALS = np.arange(40, dtype=np.float32).reshape(4, 2, 5)
MOVES = [np.arange(length, dtype=np.int32) + length for length in (3, 0, 1, 20000)]
NAMES = ["a", "", "naïve", "z" * 9]
JOINED = {"moves": np.concatenate(MOVES), "moves_offsets": np.array([0, 3, 3, 4, 20004])}
GOOD = {"signal": SIGNALS, "name": NAMES, **JOINED}


@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_every_form_of_a_ragged_column_writes_the_cache_of_single_samples(tmp_path, codec):
    with dlcache.Writer(tmp_path / "one", SCHEMA, codec=codec) as out:
        for row in zip(SIGNALS, MOVES, NAMES, strict=True):
            out.add(dict(zip(SCHEMA, row, strict=True)))
    forms = [
        GOOD,
        GOOD | {"moves_offsets": JOINED["moves_offsets"].astype(">u4"), "name": np.array(NAMES)},
        {"signal": SIGNALS, "moves": MOVES, "name": np.array(NAMES, object)},
        {"signal": SIGNALS, "moves": np.array(MOVES, object), "name": tuple(NAMES)},
        {"signal": list(SIGNALS), "moves": [row.tolist() for row in MOVES], "name": NAMES},
    ]
    for number, columns in enumerate(forms):
        with dlcache.Writer(tmp_path / str(number), SCHEMA, codec=codec) as out:
            out.add_batch(columns)
    assert len({path.read_bytes() for path in tmp_path.glob("*/manifest.json")}) == 1
    data = dlcache.Dataset(tmp_path / "0")
    np.testing.assert_equal([sample["moves"] for sample in data], MOVES)
    assert [sample["name"] for sample in data] == NAMES


@pytest.mark.parametrize("sizes", [(2, 2), (2, 3)], ids=["stacked", "listed"])
def test_instance_offsets_cut_every_per_instance_field(tmp_path, sizes):
    schema = {"image": fields.Image(), "boxes": fields.Boxes()}
    schema["kinds"] = fields.Label(per_instance=True)
    images = [np.ones((size, size, 3), np.uint8) for size in sizes]
    boxes = np.arange(12).reshape(3, 4)
    columns = {"boxes": boxes, "kinds": [7, 8, 9], "instance_offsets": [0, 1, 3]}
    with dlcache.Writer(tmp_path, schema) as out:
        out.add_batch(columns | {"image": np.stack(images) if sizes[1] == 2 else images})
    np.testing.assert_equal(
        dlcache.Dataset(tmp_path)[1], {"image": images[1], "boxes": boxes[1:], "kinds": [8, 9]}
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal": SIGNALS[:, :, :4]}, r"\"signal\" holds float32 \(2, 5\), not float32 \(2, 4\)"),
        ({"signal": 1.0}, "'signal' must have one value for each sample"),
        ({"name": "abcd"}, "'name' must have one value for each sample"),
        ({"name": [1, 2, 3, 4]}, "'name' holds text"),
        (
            {"moves": JOINED["moves"] + 0.5},
            "'moves' holds int32, which cannot represent the value 3.5",
        ),
        ({"moves": JOINED["moves"][:, None]}, '"moves" holds int32'),
        ({"moves_offsets": [0, 3, 4, 20004]}, "lengths differ.*'moves': 3"),
        ({"moves_offsets": [0, 4, 3, 4, 20004]}, "'moves_offsets' must start at 0.* end at 20004"),
        ({"moves_offsets": [0, 3, 3, 4, 5]}, "'moves_offsets' must start at 0"),
        (
            {"moves_offsets": [0.0, 3, 3, 4, 20004]},
            "'moves_offsets' must be a .* array of integers",
        ),
        ({"signal_offsets": [0, 1, 2, 3]}, "no field 'signal_offsets'"),
    ],
)
def test_a_wrong_column_is_named_and_adds_no_row(tmp_path, change, message):
    with dlcache.Writer(tmp_path, SCHEMA) as out:
        with pytest.raises((ValueError, TypeError), match=message):
            out.add_batch(GOOD | change)
        out.add_batch(GOOD)
    assert len(dlcache.Dataset(tmp_path)) == 4


def convert_npz(monkeypatch, *arguments):
    path = ROOT / "examples" / "convert_npz.py"
    spec = importlib.util.spec_from_file_location("convert_npz", path)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    example.BATCH_BYTES = 200_000
    monkeypatch.setattr(sys, "argv", ["convert_npz.py", *map(str, arguments)])
    example.main()


def test_the_example_converts_an_npz_without_holding_a_member(tmp_path, monkeypatch):
    count = 4000
    offsets = np.append(0, np.cumsum(np.arange(count) % 7))
    members = {
        "signals": np.arange(count, dtype=np.float32)[:, None].repeat(1000, 1),
        "labels": np.arange(count) % 3 - 1,
        "ids": np.array([f"read-{row}" for row in range(count)]),
        "map_values": np.arange(offsets[-1], dtype=np.int32),
        "map_offsets": offsets,
    }
    np.savez_compressed(tmp_path / "a.npz", **members)
    tracemalloc.start()
    convert_npz(monkeypatch, tmp_path / "a.npz", tmp_path / "cache", "--label", "labels")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < members["signals"].nbytes / 4
    data = dlcache.Dataset(tmp_path / "cache")
    assert data.fields["labels"].kind == "label"
    for name in ("signals", "labels"):
        np.testing.assert_array_equal(data.column(name), members[name], strict=True)
    assert [data.read(row, "ids") for row in range(count)] == members["ids"].tolist()
    maps = [data.read(row, "map").tolist() for row in range(count)]
    assert maps == [row.tolist() for row in np.split(members["map_values"], offsets[1:-1])]


@pytest.mark.parametrize(
    "odd",
    [
        {"odd": np.array([[1], [2, 3]], object)},
        {"odd": np.zeros((2, 3), order="F")},
        {"odd": np.zeros(3)},
        {"odd_values": np.zeros(5), "odd_offsets": np.array([0, 1, 3])},
    ],
)
def test_the_example_names_a_member_that_it_cannot_convert(tmp_path, monkeypatch, odd):
    np.savez(tmp_path / "a.npz", plain=np.zeros(2), **odd)
    with pytest.raises(SystemExit, match="'odd'"):
        convert_npz(monkeypatch, tmp_path / "a.npz", tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
