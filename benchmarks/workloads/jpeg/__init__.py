"""The classification pipeline on JPEG caches of the same pixels, at one quality."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.classify import photos
from benchmarks.workloads.jpeg import fidelity, ours, peers

JPEG = "dlcache jpeg"
PLAIN = "dlcache jpeg, antialias=False"
FFCV = "FFCV jpeg, no flip"

WORKLOAD = Workload(
    f"{photos.SAMPLES} photos at short side {photos.SHORT_SIDE}, as JPEGs of quality "
    f"{fidelity.QUALITY} with 4:2:0 chroma; RandomResizedCrop({photos.CROP}) and a flip; "
    f"uint8 channels-last; batch {photos.BATCH}; shuffled; warm.",
    "JPEG photos",
    inputs.find_photos,
    ours.prepare,
    [
        Contender(JPEG, ours.load),
        Contender(PLAIN, ours.load, [{"antialias": False}]),
        Contender(FFCV, peers.ffcv, [{"batches_ahead": n} for n in (1, 3, 8)], peer=True),
    ],
    [
        Target(JPEG, baseline=FFCV, at_least=1.5),
        Target(PLAIN, baseline=FFCV),
        Target(JPEG, "cache_mb", baseline=FFCV),
        Target(JPEG, "psnr_db", baseline=FFCV),
    ],
)
