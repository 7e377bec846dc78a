"""Making image folders, running the command on them, and reading the result back."""

import functools
import io
import itertools
import json
import os
import pathlib
import resource
import struct
import subprocess
import zlib

import numpy as np
import pytest
import xxhash
from PIL import Image, ImageOps

import dlcache
from dlcache._command import EXECUTABLE

ORIENTATION_TAG = 0x0112


def real_data(name):
    if not os.environ.get("DLCACHE_TEST_DATA"):
        pytest.skip("DLCACHE_TEST_DATA is not set")
    return pathlib.Path(os.environ["DLCACHE_TEST_DATA"]) / name


def noise(width=13, height=9, mode="RGB", seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)
    if mode == "CMYK":
        return Image.frombytes(mode, (width, height), pixels.tobytes())
    image = Image.fromarray(pixels)
    return image.convert(mode) if mode.endswith("A") else image.convert("RGB").convert(mode)


def waves(width, height, periods=3):
    """Smooth, but steep enough to show a shift of a small part of a pixel."""
    x, y = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)
    planes = [np.sin(2 * np.pi * periods * phase) for phase in (x, y, (x + y) / 2)]
    return Image.fromarray(np.rint(128 + 100 * np.dstack(planes)).astype(np.uint8))


def encode(image, format="PNG", orientation=None, **options):
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION_TAG] = orientation
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_of_rows(rows, width, height, bits, colour_type):
    """For the kinds of PNG that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [png_chunk(b"IHDR", header), png_chunk(b"IDAT", data), png_chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def png16(pixels):
    height, width, channels = pixels.shape
    return png_of_rows(pixels.astype(">u2"), width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels])


def write_files(folder, files):
    """`files` maps names to contents. A plain list of names gets a different small PNG each."""
    if not isinstance(files, dict):
        files = {name: encode(noise(seed=seed)) for seed, name in enumerate(files)}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def writable(path):
    """For damaging a shard, which is read-only."""
    path.chmod(0o644)
    return path


def write_links(folder, content, count):
    """A large dataset that takes no room."""
    write_files(folder, {"0.png": content})
    for number in range(1, count):
        (folder / f"{number}.png").symlink_to("0.png")
    return folder


@functools.cache
def key_that_ends_a_shard(prefix):
    """Of an image with at least 30,000 bytes, but not of a tiny one."""
    keys = (f"{prefix}-{number}.png" for number in itertools.count())
    return next(key for key in keys if 5000 < xxhash.xxh3_64_intdigest(key.encode()) >> 36 < 30_000)


def read_files(folder):
    """Without a cache's ledger, which holds times."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.parent.name != "ledger"
    }


def upright(content):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(content)))


def pillow_pixels(content, mode="RGB"):
    return np.atleast_3d(upright(content).convert(mode))


def command(*arguments):
    return [str(EXECUTABLE), *map(str, arguments)]


def run(*arguments, **options):
    """Output that is not UTF-8 fails the test."""
    return subprocess.run(
        command(*arguments), capture_output=True, encoding="utf-8", timeout=120, **options
    )


def capped(*arguments):
    """Runs the command in 1 GB of address space."""
    cap = (10**9, 10**9)
    return run(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))


def run_json(*arguments, status=0):
    result = run(*arguments, "--json")
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def column(cache, field="image", split=None):
    """One field of every sample, by key."""
    data = dlcache.Dataset(cache, split=split)
    return {data.key(index): data.read(index, field) for index in range(len(data))}


def compile_files(tmp_path, files, **options):
    """The stored image of each file, by name."""
    dlcache.build(write_files(tmp_path / "source", files), tmp_path / "cache", **options)
    return column(tmp_path / "cache")


def unlike_pillow(stored, files, mode="RGB"):
    """The names of the files that were not stored with exactly Pillow's pixels."""
    return [
        name
        for name, content in files.items()
        if not np.array_equal(stored.get(name), pillow_pixels(content, mode))
    ]


def difference(one, other):
    assert np.shape(one) == np.shape(other)
    return np.abs(np.asarray(one, float) - np.asarray(other, float))
