"""What of a cache is in the page cache, and what this process has read from the disk."""

import ctypes
import mmap
import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np


def files(cache: Path) -> list[Path]:
    return sorted(cache.glob("shards/*"))


def size(cache: Path) -> int:
    return sum(path.stat().st_size for path in files(cache))


def drop(paths: Iterable[Path]) -> None:
    """Drops files from the page cache, except for what a process has mapped."""
    for path in paths:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def make_cold(cache: Path) -> None:
    drop(files(cache))


def resident(cache: Path) -> int:
    """In bytes. The kernel tells this only to the files' owner."""
    total = 0
    for path in files(cache):
        view = np.memmap(path, mode="r")
        pages = np.zeros(-(-len(view) // mmap.PAGESIZE), np.uint8)
        if ctypes.CDLL(None).mincore(view.ctypes, ctypes.c_size_t(len(view)), pages.ctypes):
            raise OSError(f"mincore failed for {path}")
        total += int((pages & 1).sum()) * mmap.PAGESIZE
    return total


def bytes_read() -> int:
    return int(re.findall(r"^read_bytes: (\d+)", Path("/proc/self/io").read_text(), re.M)[0])
