"""Compiling very many small images, and finding that they have not changed."""

import dataclasses
import json
import os
import random
import statistics
import struct
import subprocess
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import storage
from benchmarks.workload import Contender, Context, Measures, Target, Workload

COUNTS = (100_000, 1_000_000)
SIDE = 16
PER_CLASS = 1000
# Files that are younger than this are read again by the next build.
SETTLING_SECONDS = 4


@dataclasses.dataclass(frozen=True)
class Run:
    output: bytes
    seconds: float
    cpu_seconds: float
    peak_rss_mb: float
    # From the disk.
    read_mb: float


def run(*command: object) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command[0]} failed: {output!r}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    seconds = time.perf_counter() - start
    return Run(
        output, seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_inblock * 512 / 1e6
    )


def noise_png(rng: random.Random) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + rng.randbytes(3 * SIDE) for _ in range(SIDE))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")
    )


def write_images(source: Path, count: int, rng: random.Random) -> None:
    for first in range(0, count, PER_CLASS):
        folder = source / f"class{first // PER_CLASS:04}"
        folder.mkdir(parents=True)
        for number in range(first, first + PER_CLASS):
            with open(f"{folder}/{number:07}.png", "wb", buffering=0) as file:
                file.write(noise_png(rng))


def measure(context: Context, count: int) -> Measures:
    from dlcache._command import EXECUTABLE

    with TemporaryDirectory(dir=context.work) as folder:
        source, rng = Path(folder, "source"), random.Random(0)
        write_images(source, count, rng)
        os.sync()
        time.sleep(SETTLING_SECONDS)
        # Some machines would keep the few files in the page cache, and not the many.
        for class_folder in source.iterdir():
            storage.drop(class_folder.iterdir())

        def build(decoded: int) -> Run:
            options = ["--jobs", context.threads, "--quiet", "--json"]
            done = run(EXECUTABLE, "build", source, Path(folder, "cache"), *options)
            assert json.loads(done.output)["work"]["images_decoded"] == decoded
            return done

        first = build(count)
        pairs = [(run(context.programs / "bare_stat", source), build(0)) for _ in range(3)]
        assert all(int(bare.output) == count for bare, _ in pairs)
        (source / "class0050/added.png").write_bytes(noise_png(rng))
        added = build(1)
    return {
        "rate": count / first.seconds,
        "build_s": first.seconds,
        "build_cpu_s": first.cpu_seconds,
        "build_read_mb": first.read_mb,
        "peak_rss_mb": max(first.peak_rss_mb, added.peak_rss_mb, pairs[0][1].peak_rss_mb),
        "unchanged_s": statistics.median(ours.seconds for _, ours in pairs),
        "unchanged_over_stat": statistics.median(
            ours.seconds / bare.seconds for bare, ours in pairs
        ),
        "unchanged_cpu_over_stat": statistics.median(
            ours.cpu_seconds / bare.cpu_seconds for bare, ours in pairs
        ),
        "one_added_s": added.seconds,
    }


FEW, MANY = (f"dlcache, {count:,} images" for count in COUNTS)

WORKLOAD = Workload(
    f"dlcache build of {SIDE} px PNGs in new class folders of {PER_CLASS:,}, cold. Then unchanged, "
    "beside one thread that lists and examines the files; then with one image added. "
    "The files take 5 GB for a while.",
    "nothing",
    lambda data: data,
    lambda context: None,
    [
        Contender(name, measure, [{"count": count}], once=True)
        for name, count in zip((FEW, MANY), COUNTS, strict=True)
    ],
    [
        Target(MANY, "build_s", baseline=FEW, at_most=11),
        Target(MANY, "peak_rss_mb", at_most=1000),
        Target(FEW, "unchanged_over_stat", at_most=3),
        Target(MANY, "unchanged_over_stat", at_most=3),
    ],
)
