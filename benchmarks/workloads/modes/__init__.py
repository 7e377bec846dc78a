"""The cache modes, on the raw cache of `classify`. Resizing needs every byte of an image."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.classify import photos
from benchmarks.workloads.modes import ours

DISK = "dlcache disk"
LIGHT = "dlcache disk, to thumbnails"
DIRECT = "direct reads of 4 MiB"
SCATTERED = "direct reads of single photos"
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
        Contender(LIGHT, ours.cold, [{"thumbnails": True}]),
        *(
            Contender(
                name,
                ours.bare_read,
                [{"how": "direct", "threads": n, "record": record} for n in (2, 8, 32)],
            )
            for name, record in [(DIRECT, 4 << 20), (SCATTERED, None)]
        ),
        Contender(MMAP, ours.bare_read, [{"how": "mmap", "share": 0.1}]),
    ],
    [
        Target(DISK, baseline=DIRECT, at_least=0.8),
        Target(DISK, baseline=MMAP, at_least=3),
        Target(DISK, "read_over_size", at_most=1.1),
        Target(DISK, baseline=SCATTERED),
        Target(LIGHT, "read_mb_s", baseline=DIRECT),
        Target(LIGHT, "read_mb_s", baseline=SCATTERED),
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
