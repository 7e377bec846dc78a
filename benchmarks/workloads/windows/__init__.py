"""Remote sensing: random windows of large 16-bit scenes with masks."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.windows import ours, peers, scenes

RAW = "dlcache raw"
PACKED = "dlcache packed"
ZSTD = "dlcache zstd"
REOPENED = "rasterio, opened per sample"
KEPT_OPEN = "rasterio, kept open"

WORKLOAD = Workload(
    f"2 GB of {scenes.SIDE} px three-band uint16 scenes with masks; random windows of "
    f"{scenes.WINDOW} px; quarter turns; float32 planar; batch {scenes.BATCH}; warm. rasterio "
    "reads tiled deflate GeoTIFFs. A target holds if it does over both of its ways.",
    "a one-band 16-bit TIFF beside an 8-bit mask of its size",
    inputs.find_scene,
    scenes.prepare,
    [
        Contender(RAW, ours.load, [{"codec": "raw"}]),
        Contender(PACKED, ours.load, [{"codec": "packed"}]),
        Contender(ZSTD, ours.load, [{"codec": "zstd"}]),
        *(
            Contender(
                name,
                peers.rasterio_windows,
                [{"keep_open": keep_open, "extra_workers": n} for n in (0, 1)],
                peer=True,
            )
            for name, keep_open in [(REOPENED, False), (KEPT_OPEN, True)]
        ),
    ],
    [
        *(
            Target(name, baseline=peer, at_least=times)
            for name, times in [(RAW, 15), (ZSTD, 4)]
            for peer in (REOPENED, KEPT_OPEN)
        ),
        Target(PACKED, baseline=ZSTD, at_least=2),
    ],
)
