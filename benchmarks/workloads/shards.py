"""Thousands of shards, in a process that may have few files open."""

import contextlib
import json
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xxhash

import dlcache
from benchmarks.workload import Contender, Context, Measures, Target, Workload, made, warm
from dlcache import _command

SHARDS = 5000
DESCRIPTORS = 256
SIDE = 32
MODES: dict[str, dict[str, Any]] = {
    "auto": {},
    "ram": {"cache": "ram"},
    "disk": {"cache": "disk"},
    "budget": {"ram_budget": "25MB"},
}


def image_of(number: int) -> np.typing.NDArray[np.uint16]:
    """Over a page, so that a budget can hold a part of it."""
    return np.full((SIDE, SIDE, 4), number, np.uint16)


def write_file(cache: Path, extension: str, field: str, value: Any) -> dict[str, Any]:
    """A shard file with one raw value, as formats/README.md specifies it."""
    chunk = value.tobytes()
    start = 64 + len(chunk) + -len(chunk) % 64
    name = int.from_bytes(field.encode(), "little")
    table = [1, 64, len(chunk), len(chunk), xxhash.xxh3_64_intdigest(chunk)]
    places = [3, *value.shape, 4, 0, 2**63, *value.shape[:2]] if value.ndim else [0, 0]
    words = [1, 1, len(field), name, int(value.ndim == 0), *table, *places, start]
    index = np.array(words, "<u8").tobytes()
    content = (b"DLCSHARD\1".ljust(64, b"\0") + chunk).ljust(start, b"\0") + index
    checksum = xxhash.xxh3_128_hexdigest(index)
    (cache / "shards" / f"{checksum}.{extension}").write_bytes(content)
    return {"checksum": checksum, "size": len(content)}


def write_shard(cache: Path, number: int) -> dict[str, Any]:
    return {
        "samples": 1,
        "pixels": write_file(cache, "pixels", "image", image_of(number)),
        "annotations": write_file(cache, "annotations", "label", np.int64(number)),
    }


def write_cache(cache: Path, shards: int = SHARDS, repeats: int = 1) -> None:
    """Shard i has one sample, with i for its label and pixels. A Writer would need terabytes."""
    schema = {"image": dlcache.fields.Image("uint16", 4), "label": dlcache.fields.Label()}
    with dlcache.Writer(cache, schema):
        pass
    (cache / "shards").mkdir(exist_ok=True)
    manifest = json.loads((cache / "manifest.json").read_text())
    del manifest["dlcache_checksum"]
    manifest["shards"] = [write_shard(cache, number) for number in range(shards)] * repeats
    manifest["splits"] = {"train": {"samples": shards * repeats, "ranges": [[0, shards * repeats]]}}
    rest = json.dumps(manifest)[1:]
    checksum = xxhash.xxh3_128_hexdigest(rest.encode())
    (cache / "manifest.json").write_text(f'{{"dlcache_checksum": "{checksum}",\n{rest}')


@contextlib.contextmanager
def few_descriptors() -> Iterator[None]:
    """As `ulimit -n`, for this process and those that it starts."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def count_right_samples(loader: dlcache.Loader) -> int:
    """Runs an epoch."""
    right: set[int] = set()
    for batch in loader:
        index = batch["index"]
        pixels = (batch["image"] == index[:, None, None, None]).all((1, 2, 3))
        right.update(index[pixels & (batch["label"] == index)].tolist())
    return len(right)


def cache_of(context: Context) -> Path:
    return context.work / "shards.dlcache"


def prepare(context: Context) -> None:
    made(cache_of(context), write_cache)


def load(context: Context, mode: str) -> Measures:
    warm(cache_of(context))
    with few_descriptors():
        start = time.perf_counter()
        data = dlcache.Dataset(cache_of(context), **MODES[mode])
        opened = time.perf_counter()
        loader = dlcache.Loader(data, 64, shuffle=True, num_workers=context.threads)
        right = count_right_samples(loader)
        return {
            "rate": SHARDS / (time.perf_counter() - opened),
            "open_ms": 1000 * (opened - start),
            "right_samples": right,
            "descriptors": len(list(Path("/proc/self/fd").iterdir())),
            "mappings": Path("/proc/self/maps").read_text().count("\n"),
        }


def run_command(context: Context, name: Literal["info", "verify", "stage"]) -> Measures:
    warm(cache_of(context))
    with tempfile.TemporaryDirectory(dir=context.work) as folder, few_descriptors():
        start = time.perf_counter()
        _command.run(name, [cache_of(context), *[folder] * (name == "stage")], {}, {})
        return {"seconds": time.perf_counter() - start}


WORKLOAD = Workload(
    f"{SHARDS:,} shards of one small image, under `ulimit -n {DESCRIPTORS}`; warm. A loader is "
    "timed over its first shuffled epoch, in which it reads every index.",
    "nothing",
    lambda data: data,
    prepare,
    [
        *(Contender(f"dlcache, {mode}", load, [{"mode": mode}]) for mode in MODES),
        *(
            Contender(f"dlcache {name}", run_command, [{"name": name}])
            for name in ("info", "verify", "stage")
        ),
    ],
    [Target(f"dlcache, {mode}", "right_samples", at_least=SHARDS) for mode in MODES],
)
