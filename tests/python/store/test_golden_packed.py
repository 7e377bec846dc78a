"""A cache with the packed codec keeps its contents. Never change it or these values."""

import jsonschema
import numpy as np
import pytest
import reference_reader
from manifests import SCHEMA
from programs import ROOT

import dlcache
from dlcache import fields

GOLDEN = ROOT / "formats/golden-packed"

FIELDS = {
    "image": fields.Image(codec="packed"),
    "tiled": fields.Image(codec="packed", tile=40),
    "grey": fields.Image(channels=1, codec="packed"),
    "two": fields.Image(channels=2, codec="packed"),
    "bands": fields.Image("uint16", 5, codec="packed"),
    "height": fields.Image("int16", 1, codec="packed"),
    "noise": fields.Image(channels=1, codec="packed"),
    "mask": fields.Mask(codec="packed"),
    "segments": fields.Mask("uint16", codec="packed"),
}
SIZES = [(1, 1), (35, 70), (16, 32)]


def sample(i):
    y, x, c = np.indices((*SIZES[i], 5))
    rough = ((7919 * y + 104_729 * x + 1_299_709 * c + i) ** 2 % 1_000_003) % 65536
    # The rows' steps grow from group to group, and lean up or down.
    reach = (x // 8 + 3 * y + c) % 17
    small = (rough % 2 ** (reach // 2) - rough % 7 // 6 * 2 ** (reach // 3)) * (
        1 - 2 * (y // 4 % 2)
    )
    steps = small.cumsum(0)
    deep = (rough % 2**reach - 2**reach // 2).cumsum(0)
    return {
        "image": steps[..., :3].astype("uint8"),
        "tiled": (steps[..., :1] + 10 * c[..., :3]).astype("uint8"),
        "grey": steps[..., 3:4].astype("uint8"),
        "two": steps[..., 3:].astype("uint8"),
        "bands": deep.astype("uint16"),
        "height": (deep[..., :1] - 100).astype("int16"),
        "noise": rough[..., :1].astype("uint8"),
        "mask": (255 * (x + y > 60))[..., 0].astype("uint8"),
        "segments": (1000 * (x // 40) + y // 20)[..., 0].astype("uint16"),
    }


@pytest.mark.parametrize("mode", ["ram", "disk"])
def test_its_samples_are_as_they_were_written(mode):
    data = dlcache.Dataset(GOLDEN, cache=mode)
    assert (data.fields, len(data)) == (FIELDS, len(SIZES))
    for i in range(len(SIZES)):
        for name, value in sample(i).items():
            np.testing.assert_array_equal(data[i][name], value, name, strict=True)


def test_the_specification_still_describes_it():
    manifest = reference_reader.read_manifest(GOLDEN)
    jsonschema.validate(manifest, SCHEMA)
    assert manifest["features"] == ["packed"]
    read = [values for _, values in reference_reader.read_samples(GOLDEN)]
    np.testing.assert_equal(read, [sample(i) for i in range(len(SIZES))])


@pytest.mark.parametrize(("name", "width"), [("image", 1), ("bands", 2)])
def test_it_uses_every_code(name, width):
    [shard] = reference_reader.read_manifest(GOLDEN)["shards"]
    stored, _ = reference_reader.read_columns(GOLDEN, shard["pixels"], "pixels")[name]["chunks"][1]
    blocks = reference_reader.packed_blocks(stored, *sample(1)[name].shape)
    whole = [block for top, _, _, block in blocks if top < 32]
    codes = {code for block in whole for code in reference_reader.block_codes(block, 16, width)}
    assert codes == set(range(16))
