"""How a build's time and memory grow with the number of samples in a container."""

import contextlib
import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.workload import Context, Measures, warm
from benchmarks.workloads import scale
from benchmarks.workloads.containers import packing

COUNTS = (100_000, 1_000_000)
PROGRAM = """
import json, sys, dlcache
from benchmarks.workloads.containers.tenfold import Noise
source, cache, jobs = sys.argv[1:]
source = Noise(int(source)) if source.isdecimal() else source
print(json.dumps(dlcache.build(source, cache, jobs=int(jobs), quiet=True)))
"""


class Noise:
    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[bytes, int]:
        return scale.noise_png(random.Random(index)), index // scale.PER_CLASS


def write_videos(folder: Path, count: int) -> None:
    import av

    folder.mkdir()
    with av.open(str(folder / "0.mp4"), "w") as out:
        stream = out.add_stream("libx264", 25, width=scale.SIDE, height=scale.SIDE)
        for pixels in np.random.default_rng(0).integers(
            0, 256, (scale.PER_CLASS, scale.SIDE, scale.SIDE, 3), np.uint8
        ):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        out.mux(stream.encode())
    for number in range(1, count // scale.PER_CLASS):
        os.link(folder / "0.mp4", folder / f"{number}.mp4")


def write_source(kind: str, count: int, folder: Path) -> None:
    if kind == "video":
        write_videos(folder, count)
        return
    pairs = map(Noise(count).__getitem__, range(count))
    samples = ((f"class{label:04}/{i:07}.png", label, png) for i, (png, label) in enumerate(pairs))
    packing.write(kind, samples, count, count // scale.PER_CLASS, folder)


def peaks_below(pid: int) -> Iterator[tuple[int, int]]:
    """Yields the id and the peak resident kilobytes of a process and of its descendants."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            yield pid, int(found[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from peaks_below(int(child))


def build(context: Context, kind: str, count: int) -> tuple[float, float]:
    """Returns the seconds and the megabytes."""
    with TemporaryDirectory(dir=context.work) as folder:
        source = str(count)
        if kind != "python":
            # A process of its own gives back all the memory that the writing took.
            writer = multiprocessing.Process(
                target=write_source, args=(kind, count, Path(folder, "source"))
            )
            writer.start()
            writer.join()
            source = str(packing.source_in(Path(folder, "source")))
            os.sync()
            time.sleep(scale.SETTLING_SECONDS)
            warm(Path(source))
        peaks: dict[int, int] = {}
        command = [sys.executable, "-c", PROGRAM, source, f"{folder}/cache", str(context.threads)]
        with (
            Path(folder, "report").open("w+") as output,
            subprocess.Popen(command, stdout=output) as process,
        ):
            while process.poll() is None:
                peaks.update(peaks_below(process.pid))
                time.sleep(0.1)
            output.seek(0)
            report = json.load(output)
    assert report["work"]["images_decoded"] == count
    return report["seconds"], sum(peaks.values()) * 1024 / 1e6


def measure(context: Context, kind: str) -> Measures:
    (few, _), (many, peak) = (build(context, kind, count) for count in COUNTS)
    return {
        "rate": COUNTS[1] / many,
        "few_s": few,
        "many_s": many,
        "time_ratio": many / few,
        "peak_mb": peak,
    }
