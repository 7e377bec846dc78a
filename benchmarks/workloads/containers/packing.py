"""Writes samples into each kind of container, as its usual writer does."""

import functools
import io
import itertools
import random
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.workload import Context, made
from benchmarks.workloads.classify import photos

# A sample's path within a folder of classes, its label, and its file's bytes.
Sample = tuple[str, int, bytes]
SHARDS = 8


def write_tar(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))


def as_a_directory_lists(samples: Iterable[Sample]) -> Iterator[tuple[str, bytes]]:
    """`tar` and `zip` take each folder's files together, but in no order."""
    for label, group in itertools.groupby(samples, lambda sample: sample[1]):
        files = [(name, content) for name, _, content in group]
        yield from random.Random(label).sample(files, len(files))


def write_parquet(path: Path, samples: Iterable[Sample], classes: int) -> None:
    import datasets

    names = list(map(str, range(classes)))
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=names))
    rows = [
        {"image": {"bytes": content, "path": name}, "label": label}
        for name, label, content in samples
    ]
    datasets.Dataset.from_list(rows, features).to_parquet(path)


def write(kind: str, samples: Iterable[Sample], count: int, classes: int, folder: Path) -> None:
    folder.mkdir()
    rest = iter(samples)
    if kind.endswith("zip"):
        method = zipfile.ZIP_STORED if kind == "stored.zip" else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(folder / "all.zip", "w", method) as archive:
            for name, content in as_a_directory_lists(rest):
                archive.writestr(name, content)
    elif kind.startswith("tar"):
        write_tar(folder / f"all.{kind}", as_a_directory_lists(rest))
    for number in range(SHARDS if kind in ("parquet", "webdataset") else 0):
        shard = itertools.islice(rest, count // SHARDS)
        if kind == "parquet":
            write_parquet(folder / f"train-{number:05}-of-{SHARDS:05}.parquet", shard, classes)
        else:
            pairs = (
                pair
                for name, label, content in shard
                for pair in [(name, content), (name[:-3] + "cls", b"%d" % label)]
            )
            write_tar(folder / f"train-{number:06}.tar", pairs)


def source_in(folder: Path) -> Path:
    """Returns the one archive, or else the folder of shards."""
    return next(folder.glob("all.*"), folder)


def packed_photos(context: Context, kind: str) -> Path:
    files = photos.files(photos.originals(context))
    samples = ((f"{f.parent.name}/{f.name}", int(f.parent.name), f.read_bytes()) for f in files)
    make = functools.partial(write, kind, samples, len(files), photos.CLASSES)
    return source_in(made(context.work / f"photos-in-{kind.replace('.', '-')}", make))


def pack_photos(context: Context) -> None:
    for kind in ("stored.zip", "zip", "tar", "tar.gz", "webdataset", "parquet"):
        packed_photos(context, kind)
