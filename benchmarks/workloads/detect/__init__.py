"""Object detection: Ultralytics' training recipe, on photos with boxes."""

from benchmarks import inputs, scaling
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.detect import ours, peers, photos

RAW = "dlcache raw"
PACKED = "dlcache packed"
ZSTD = "dlcache zstd"
ULTRALYTICS = "Ultralytics, cache=ram"

WORKLOAD = Workload(
    f"2 GB of photos at long side {photos.SIZE}; mosaic, scale and shift, HSV and a flip; uint8 "
    f"planar; batch {photos.BATCH}; shuffled; warm. Ultralytics' optional Albumentations steps, "
    "which it adds whenever that package is installed, are turned off.",
    "a YOLO data.yaml with boxes",
    inputs.find_boxes,
    photos.prepare,
    [
        Contender(RAW, ours.load, [{"codec": "raw"}]),
        Contender(PACKED, ours.load, [{"codec": "packed"}]),
        Contender(ZSTD, ours.load, [{"codec": "zstd"}]),
        Contender(scaling.NAME, ours.scale),
        Contender(
            ULTRALYTICS, peers.ultralytics, [{"extra_workers": n} for n in (-1, 0, 1)], peer=True
        ),
    ],
    [
        Target(RAW, baseline=ULTRALYTICS, at_least=18),
        Target(PACKED, baseline=ZSTD, at_least=2.3),
        Target(ZSTD, baseline=ULTRALYTICS, at_least=3),
        *scaling.TARGETS,
    ],
)
