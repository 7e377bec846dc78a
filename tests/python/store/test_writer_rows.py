"""Tiles, and values that are written a band of rows at a time."""

import numpy as np
import pytest

import dlcache
from dlcache import fields

SCHEMA = {"image": fields.Image("uint16", 3, tile=64), "mask": fields.Mask(tile=64)}
IMAGE = (np.arange(1500 * 2001 * 3) % 65521).astype(np.uint16).reshape(1500, 2001, 3)
MASK = (IMAGE[..., 0] >> 12).astype(np.uint8)
SMALL = {"image": IMAGE[:70, :90], "mask": MASK[:70, :90]}


class Lazy:
    """As an HDF5 or Zarr array is."""

    def __init__(self, array):
        self.shape, self._array, self.asked = array.shape, array, []

    def __getitem__(self, rows):
        self.asked.append((rows.start, rows.stop))
        return self._array[rows]


def files_of(cache):
    return {path.name: path.read_bytes() for path in (cache / "shards").iterdir()}


@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_a_value_with_row_slices_is_read_once_in_bands(tmp_path, codec):
    image = Lazy(IMAGE)
    mask = dlcache.RowSource(MASK.shape, lambda start, stop: MASK[start:stop].astype(int))
    with dlcache.Writer(tmp_path, SCHEMA, codec=codec) as out:
        out.add({"image": image, "mask": mask})
        out.add(SMALL)
    starts, stops = zip(*image.asked, strict=True)
    assert len(starts) > 2
    assert (*starts, len(IMAGE)) == (0, *stops)
    data = dlcache.Dataset(tmp_path, verify=True)
    np.testing.assert_equal(list(data), [{"image": IMAGE, "mask": MASK}, SMALL])
    region = (slice(700, 800), slice(1990, 2001))
    np.testing.assert_array_equal(data.read(0, "image", region=region), IMAGE[region])


def test_any_kind_of_array_can_come_by_rows(tmp_path):
    schema = {"tracks": fields.Array("uint16", (None, 2001, 3)), "grey": fields.Image("uint8", 1)}
    schema |= {"few": fields.Array("uint8", (None, 2)), "kinds": fields.Label(per_instance=True)}
    sample = {"tracks": IMAGE, "grey": MASK, "few": MASK[:3, :2], "kinds": np.arange(9000)}
    with dlcache.Writer(tmp_path, schema) as out:
        out.add({name: Lazy(value) for name, value in sample.items()})
    np.testing.assert_equal(dlcache.Dataset(tmp_path)[0], sample | {"grey": MASK[..., None]})


def test_a_source_that_fails_leaves_no_trace(tmp_path):
    def broken(start, stop):
        if start > 0:
            raise OSError("the network is down")
        return IMAGE[start:stop]

    wrong = [
        ({"image": dlcache.RowSource(IMAGE.shape, broken)}, "network is down"),
        ({"mask": dlcache.RowSource(MASK.shape, lambda a, b: MASK[a:b].T)}, "'mask': rows 0 to"),
        ({"mask": Lazy(IMAGE[..., 0])}, "'mask' holds uint8, which cannot represent the value 258"),
        ({"image": Lazy(IMAGE.transpose(2, 0, 1))}, "height, width, channels"),
        (
            {"mask": dlcache.RowSource(MASK.shape, lambda a, b: out.close())},
            "from inside a function",
        ),
    ]
    for name, faults in {"clean": [], "tried": wrong}.items():
        with dlcache.Writer(tmp_path / name, SCHEMA) as out:
            for _ in range(2):
                for change, message in faults:
                    with pytest.raises((OSError, ValueError), match=message):
                        out.add({"image": Lazy(IMAGE), "mask": MASK} | change)
                out.add(SMALL)
    assert files_of(tmp_path / "tried") == files_of(tmp_path / "clean")


@pytest.mark.parametrize("codec", ["raw", "packed", "zstd", "jpeg"])
def test_a_window_does_not_touch_other_tiles(tmp_path, codec):
    image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    with dlcache.Writer(tmp_path, {"image": fields.Image(tile=32)}, codec=codec) as out:
        out.add({"image": image})
    whole = dlcache.Dataset(tmp_path).read(0, "image")
    (shard,) = tmp_path.glob("shards/*.pixels")
    content = bytearray(shard.read_bytes())
    content[400] ^= 1  # In the first tile.
    shard.chmod(0o644)
    shard.write_bytes(content)
    data = dlcache.Dataset(tmp_path, verify=True, cache="disk")
    assert data.fields["image"].tile == 32
    np.testing.assert_array_equal(
        data.read(0, "image", region=(slice(0, 64), slice(32, 64))), whole[:, 32:]
    )
    with pytest.raises(dlcache.Error, match="checksum"):
        data.read(0, "image", region=(slice(0, 64), slice(31, 64)))


@pytest.mark.parametrize("tile", [0, 15, 4097, 64.0])
def test_a_tile_size_is_checked(tile):
    with pytest.raises((ValueError, TypeError), match="tile"):
        fields.Mask(tile=tile)
