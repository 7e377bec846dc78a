"""Compiling the same samples from a folder, from each container, and with the peers' writers."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.classify import photos
from benchmarks.workloads.containers import ours, packing, peers, tenfold

NAMES = {
    "folder": "a folder",
    "stored.zip": "a stored zip",
    "zip": "a deflated zip",
    "tar": "a tar",
    "tar.gz": "a gzipped tar",
    "webdataset": "WebDataset",
    "parquet": "Parquet",
    "python": "a Python dataset",
    "video": "videos",
}
OURS = {kind: f"dlcache, {name}" for kind, name in NAMES.items() if kind != "video"}
PEERS = {"litData's optimize": peers.litdata, "FFCV's writer": peers.ffcv}
DECODERS = [{"decoder": "pillow"}, {"decoder": "opencv"}]
FILES = [kind for kind in OURS if kind not in ("folder", "python")]

WORKLOAD = Workload(
    f"Compiling {photos.SAMPLES:,} JPEGs to raw pixels at short side {photos.SHORT_SIDE}. Only "
    "dlcache's time includes syncing its files to the disk.",
    "JPEGs",
    inputs.find_photos,
    packing.pack_photos,
    [
        *(Contender(name, ours.build, [{"kind": kind}]) for kind, name in OURS.items()),
        *(Contender(name, write, DECODERS, peer=True) for name, write in PEERS.items()),
    ],
    [
        *(
            Target(OURS[kind], baseline=OURS["folder"], at_least=0.9)
            for kind in ("stored.zip", "zip", "webdataset", "parquet")
        ),
        *(Target(OURS[kind], baseline=OURS["folder"]) for kind in ("tar", "tar.gz")),
        Target(OURS["python"], baseline=OURS["folder"], at_least=0.8),
        *(Target(OURS["python"], baseline=peer, at_least=1) for peer in PEERS),
        *(Target(OURS[kind], "images_that_differ", at_most=0) for kind in [*FILES, "python"]),
        *(Target(OURS[kind], "decoded_again", at_most=0) for kind in FILES),
    ],
    folder="classify",
)

SCALED = {kind: f"dlcache, {NAMES[kind]}" for kind in NAMES if kind not in ("folder", "stored.zip")}

SCALE = Workload(
    f"Compiling {tenfold.COUNTS[0]:,} and then {tenfold.COUNTS[1]:,} images of 16 px from each "
    "container. The memory is the sum of every process's peak.",
    "nothing",
    lambda data: data,
    lambda context: None,
    [
        Contender(name, tenfold.measure, [{"kind": kind}], once=True)
        for kind, name in SCALED.items()
    ],
    [
        target
        for name in SCALED.values()
        for target in (
            Target(name, "time_ratio", at_most=11),
            Target(name, "peak_mb", at_most=1000),
        )
    ],
)
