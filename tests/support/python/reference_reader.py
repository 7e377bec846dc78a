"""A reader written from the pages in formats/ alone. It uses nothing of dlcache."""

import io
import itertools
import json
import math

import numpy as np
import xxhash
import zstandard
from PIL import Image

LARGE = 2**63
VERSION = (1).to_bytes(8, "little")
KEYS = {"name": "", "kind": "bytes", "dtype": "uint8", "shape": [None], "codec": "raw"}
# By the bytes of an element: each code's width, and its least residual.
WIDTHS = {1: [0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 6, 8], 2: [*range(15), 16]}
LEAST = {
    1: [0, -1, 0, -3, -2, -1, 0, -6, -4, -2, -10, -5, -16, -40, -23, -128],
    2: [-(2**width // 2) for width in WIDTHS[2]],
}


def read_manifest(cache):
    first, rest = (cache / "manifest.json").read_bytes().split(b"\n", 1)
    assert first.decode() == f'{{"dlcache_checksum": "{xxhash.xxh3_128_hexdigest(rest)}",'
    manifest = json.loads(first + rest)
    assert manifest["version"] == 1
    used = {field[member] for field in manifest["fields"] for member in ("kind", "codec")}
    assert set(manifest["features"]) == used & {"target", "dense", "packed"}
    return manifest


def read_file(cache, file, extension, magic):
    data = (cache / "shards" / f"{file['checksum']}.{extension}").read_bytes()
    assert len(data) == file["size"]
    assert data[:16] == magic + VERSION
    return data


def read_split(cache, name):
    split = read_manifest(cache)["splits"][name]
    if "ranges" in split:
        return [number for start, stop in split["ranges"] for number in range(start, stop)]
    data = read_file(cache, split["list"], "split", b"DLCSPLIT")
    assert xxhash.xxh3_128_hexdigest(data) == split["list"]["checksum"]
    return np.frombuffer(data[16:], "<u8").tolist()


def read_columns(cache, file, extension):
    data = read_file(cache, file, extension, b"DLCSHARD")
    index = data[int.from_bytes(data[-8:], "little") :]
    assert xxhash.xxh3_128_hexdigest(index) == file["checksum"]
    words = iter(np.frombuffer(index, "<u8").tolist())

    def take(count):
        return list(itertools.islice(words, count))

    def chunk(offset, stored_size, size, checksum):
        assert offset % 64 == 0
        assert xxhash.xxh3_64_intdigest(data[offset : offset + stored_size]) == checksum
        return data[offset : offset + stored_size], size

    columns = {}
    for _ in range(take(2)[1]):
        length = next(words)
        name = np.array(take(math.ceil(length / 8)), "<u8").tobytes()[:length].decode()
        columns[name] = {
            "group_rows": next(words),
            "chunks": [chunk(*take(4)) for _ in range(next(words))],
            "chunk_shapes": take(next(words)),
            "entries": take(next(words)),
        }
    return columns


def undo_gradient(data, shape, width):
    height, columns, channels = shape
    planes = data.reshape(channels, width, height, columns).transpose(2, 3, 0, 1)
    values = planes.copy().view(f"<u{width}")[..., 0]
    values = values.cumsum(0, values.dtype).cumsum(1, values.dtype)
    if channels >= 3:
        values[..., [0, 2]] += values[..., [1]]
    return values.tobytes()


def block_codes(block, rows, width):
    return [code for byte in block[width : width + 2 * rows] for code in (byte % 16, byte // 16)]


def unpack_block(block, rows, width):
    residuals = np.zeros((4 * rows, 8), "int64")
    at = width if len(block) == width else width + 2 * rows
    for group, code in zip(residuals, block_codes(block, rows, width), strict=False):
        bits = WIDTHS[width][code]
        number = int.from_bytes(block[at : at + bits], "big")
        group[:] = [(number >> (bits * (7 - i))) % 2**bits + LEAST[width][code] for i in range(8)]
        at += bits
    assert at == len(block)
    residuals = residuals.reshape(rows, 32)
    residuals[0] = residuals[0].cumsum() + int.from_bytes(block[:width], "little")
    return residuals.cumsum(0)


def packed_blocks(stored, height, columns, channels):
    """Yields each block's top, left, channel and bytes."""
    places = list(itertools.product(range(0, height, 16), range(0, columns, 32), range(channels)))
    at = 2 * len(places)
    for place, size in zip(places, np.frombuffer(stored[:at], "<u2").tolist(), strict=True):
        yield *place, stored[at : at + size]
        at += size
    assert at == len(stored)


def unpack(stored, shape, width):
    height, columns, channels = (*shape, 1)[:3]
    values = np.zeros((height, columns + 31, channels), "int64")
    for top, left, channel, block in packed_blocks(stored, height, columns, channels):
        rows = min(16, height - top)
        values[top : top + rows, left : left + 32, channel] = unpack_block(block, rows, width)
    if channels >= 3:
        values[..., [0, 2]] += values[..., [1]]
    return values[:, :columns].astype(f"<u{width}").tobytes()


def decode(field, chunk, shape=None):
    stored, size = chunk
    if field["codec"] == "raw":
        return stored
    if field["codec"] == "packed":
        width = np.dtype(field["dtype"]).itemsize
        return stored if len(stored) == size else unpack(stored, shape, width)
    if field["codec"] == "jpeg":
        image = Image.open(io.BytesIO(stored), formats=["JPEG"])
        assert (image.height, image.width, len(image.getbands())) == shape
        assert "progressive" not in image.info
        return image.tobytes()
    data = np.frombuffer(zstandard.decompress(stored, size), np.uint8)
    dtype = np.dtype(field["dtype"])
    if field["kind"] in ("image", "dense") and dtype.kind in "iu":
        return undo_gradient(data, shape, dtype.itemsize)
    return data.reshape(dtype.itemsize, -1).T.tobytes()


def read_value(field, column, row):
    dtype, shape = np.dtype(field["dtype"]), field["shape"]
    if column["group_rows"]:
        number, within = divmod(row, column["group_rows"])
        place = within * math.prod(shape) * dtype.itemsize
    else:
        words = 2 + shape.count(None)
        number, place, *ragged = column["entries"][row * words : (row + 1) * words]
        shape = [ragged.pop(0) if length is None else length for length in shape]
    value = np.empty(shape, dtype)
    if value.size == 0:
        return value
    if place < LARGE:
        group = decode(field, column["chunks"][number])
        return np.frombuffer(group, dtype, value.size, place).reshape(shape)
    steps = column["chunk_shapes"][(place - LARGE) * len(shape) :][: len(shape)]
    axes = [[slice(i, i + s) for i in range(0, n, s)] for n, s in zip(shape, steps, strict=True)]
    for chunk, cell in zip(column["chunks"][number:], itertools.product(*axes), strict=False):
        part = value[cell]
        part[...] = np.frombuffer(decode(field, chunk, part.shape), dtype).reshape(part.shape)
    return value


def read_samples(cache):
    """Yields each sample's key, and its arrays by name."""
    manifest = read_manifest(cache)
    for shard in manifest["shards"]:
        columns = {}
        for extension in shard.keys() & {"pixels", "annotations"}:
            columns |= read_columns(cache, shard[extension], extension)
        for row in range(shard["samples"]):
            key = read_value(KEYS, columns[""], row).tobytes() if "" in columns else b""
            values = {f["name"]: read_value(f, columns[f["name"]], row) for f in manifest["fields"]}
            yield key, values
