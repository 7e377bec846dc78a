"""The cache modes, on the raw cache of `classify`. Resizing needs every byte of an image."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.classify import photos
from benchmarks.workloads.modes import ours

DISK = "dlcache disk"
DIRECT = "direct reads"
MMAP = "plain mmap"
BUDGET = "dlcache, a budget of 40%"
FOUR = "four processes"


def _workload(description: str, contenders: list[Contender], targets: list[Target]) -> Workload:
    return Workload(
        f"{photos.SAMPLES} raw photos, resized to {photos.CROP}; shuffled; {description}.",
        "JPEG photos",
        inputs.find_photos,
        ours.prepare,
        contenders,
        targets,
        folder="classify",
    )


COLD = _workload(
    "nothing resident",
    [
        Contender(DISK, ours.cold),
        Contender(
            DIRECT,
            ours.bare_read,
            [
                {"how": "direct", "threads": threads, "record": record}
                for threads in (4, 16, 64)
                for record in (None, 4 << 20)
            ],
        ),
        Contender(MMAP, ours.bare_read, [{"how": "mmap", "share": 0.1}]),
    ],
    [
        Target(DISK, baseline=DIRECT, at_least=0.8),
        Target(DISK, baseline=MMAP, at_least=3),
        Target(DISK, "read_over_needed", at_most=1.1),
    ],
)
PARTIAL = _workload(
    "four epochs from cold",
    [Contender(BUDGET, ours.partial)],
    [
        Target(BUDGET, "read_share", at_most=0.65),
        Target(BUDGET, "resident_over_budget", at_most=1.1),
    ],
)
SHARED = _workload(
    'cache="ram" in four processes at once',
    [Contender(FOUR, ours.shared, once=True)],
    [Target(FOUR, "copies", at_most=1.1)],
)
