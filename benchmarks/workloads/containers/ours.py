"""dlcache's build from each container of the photos."""

import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.workload import Context, Measures, made, warm
from benchmarks.workloads.classify import photos
from benchmarks.workloads.containers import packing


class EncodedPhotos:
    def __init__(self, folder: Path) -> None:
        self.paths = photos.files(folder)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[bytes, int]:
        return self.paths[index].read_bytes(), int(self.paths[index].parent.name)


def checksums(cache: Path) -> list[str]:
    import dlcache

    data = dlcache.Dataset(cache)
    return [f"{zlib.crc32(data[i]['image'])},{data[i]['label']}" for i in range(len(data))]


def build(context: Context, kind: str) -> Measures:
    import dlcache

    def compile_to(cache: Path, source: Any) -> dict[str, Any]:
        return dlcache.build(
            source, cache, short_side=photos.SHORT_SIDE, jobs=context.threads, quiet=True
        )

    def write_checksums(file: Path) -> None:
        with TemporaryDirectory(dir=context.work) as folder:
            compile_to(Path(folder), photos.originals(context))
            file.write_text("\n".join(checksums(Path(folder))))

    wanted = made(context.work / "checksums.txt", write_checksums).read_text().split()
    is_loose = kind in ("folder", "python")
    path = photos.originals(context) if is_loose else packing.packed_photos(context, kind)
    source = EncodedPhotos(path) if kind == "python" else path
    warm(path)
    with TemporaryDirectory(dir=context.work) as folder:
        start = time.perf_counter()
        compile_to(Path(folder), source)
        middle = time.perf_counter()
        again = compile_to(Path(folder), source)
        end = time.perf_counter()
        found = checksums(Path(folder))
    return {
        "rate": photos.SAMPLES / (middle - start),
        "images_that_differ": sum(one != other for one, other in zip(found, wanted, strict=True)),
        "again_s": end - middle,
        "decoded_again": again["work"]["images_decoded"],
    }
