"""Image classification: a random resized crop and a flip of photos stored at short side 256."""

from benchmarks import inputs, scaling
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.classify import ours, peers, photos

RAW = "dlcache raw"
PLAIN = "dlcache raw, antialias=False"
HALF = "dlcache raw, antialias=False, normalised float16"
PACKED = "dlcache packed"
ZSTD = "dlcache zstd"
STOCK = "torch DataLoader"
STOCK_SMALL = "torch DataLoader, resized JPEGs"
FFCV = "FFCV raw, no flip"
DALI = "DALI CPU, resized JPEGs"
TURBO = "TurboLoader raw, normalised float16"
SLIPSTREAM = "slipstream CPU, resized JPEGs, no flip"
SLIPSTREAM_YUV = "slipstream CPU, YUV 4:2:0, no flip"
SPDL = "SPDL CPU, resized JPEGs"
UNPACKING = "decoding packed on one core"
UNZSTD = "decoding zstd on one core"
FIRST_EPOCH = "dlcache build, then one epoch"
FIRST_PACKED_EPOCH = "dlcache build --codec packed, then one epoch"

_STOCK_SETTINGS = [
    {"decoder": decoder, "extra_workers": extra}
    for decoder in ("pillow", "torchvision")
    for extra in (0, 1)
]

WORKLOAD = Workload(
    f"{photos.SAMPLES} photos at short side {photos.SHORT_SIDE}; RandomResizedCrop({photos.CROP}) "
    f"and a flip; uint8 channels-last unless stated; batch {photos.BATCH}; shuffled; warm.",
    "JPEG photos",
    inputs.find_photos,
    ours.prepare,
    [
        Contender("memcpy", ours.bare_copy),
        Contender(PLAIN, ours.load, [{"antialias": False}]),
        Contender(RAW, ours.load),
        Contender(PACKED, ours.load, [{"codec": "packed"}]),
        Contender(ZSTD, ours.load, [{"codec": "zstd"}]),
        Contender(HALF, ours.load, [{"antialias": False, "dtype": "float16"}]),
        Contender(
            "dlcache raw, normalised float32 planar",
            ours.load,
            [{"dtype": "float32", "memory_format": "contiguous"}],
        ),
        Contender(STOCK, peers.stock, _STOCK_SETTINGS, peer=True),
        Contender(
            STOCK_SMALL, peers.stock, [s | {"small": True} for s in _STOCK_SETTINGS], peer=True
        ),
        Contender(
            FFCV, peers.ffcv, [{"flip": False, "batches_ahead": n} for n in (1, 3, 8)], peer=True
        ),
        Contender(
            "FFCV raw", peers.ffcv, [{"flip": True, "batches_ahead": n} for n in (1, 3)], peer=True
        ),
        Contender(DALI, peers.dali, [{"queue": n} for n in (2, 4)], peer=True),
        Contender(TURBO, peers.turboloader, [{"prefetch": n} for n in (0, 2, 4)], peer=True),
        *(
            Contender(
                name,
                peers.slipstream,
                [{"image_format": form, "batches_ahead": n} for n in (1, 3)],
                peer=True,
            )
            for name, form in [(SLIPSTREAM, "jpeg"), (SLIPSTREAM_YUV, "yuv420")]
        ),
        Contender(SPDL, peers.spdl, [{"extra_workers": n} for n in (0, 1)], peer=True),
        Contender(UNPACKING, ours.decode, [{"codec": "packed"}]),
        Contender(UNZSTD, ours.decode, [{"codec": "zstd"}]),
        Contender(scaling.NAME, ours.scale),
        Contender(f"{scaling.NAME}, batch 256", ours.scale, [{"batch": 256}]),
        Contender("bare decode and resize", ours.bare_decode),
        Contender("dlcache build", ours.build, [{"codec": "raw"}]),
        Contender(FIRST_EPOCH, ours.build_and_load, [{"codec": "raw"}]),
        Contender(FIRST_PACKED_EPOCH, ours.build_and_load, [{"codec": "packed"}]),
        Contender("dlcache memory", ours.memory, once=True),
    ],
    [
        Target(PLAIN, baseline=FFCV, at_least=10),
        Target(RAW, baseline=FFCV, at_least=5),
        Target(RAW, baseline=STOCK, at_least=45),
        Target(ZSTD, baseline=STOCK, at_least=10),
        Target(RAW, "cache_mb", baseline=ZSTD, at_least=1.8),
        Target(RAW, "cache_mb", baseline=PACKED, at_least=1.75),
        Target(UNPACKING, "gb_per_s", baseline=UNZSTD, at_least=5),
        Target(PACKED, baseline=ZSTD, at_least=3),
        Target(PACKED, baseline=FFCV, at_least=5),
        Target(FIRST_EPOCH, baseline=STOCK, at_least=1),
        Target(FIRST_PACKED_EPOCH, baseline=STOCK, at_least=1),
        Target(PACKED, "first_batch_ms", at_most=100),
        Target(RAW, "first_batch_ms", at_most=100),
        Target(ZSTD, "first_batch_ms", at_most=100),
        Target("dlcache build", baseline="bare decode and resize", at_least=0.85),
        Target("dlcache build", "peak_mb", at_most=500),
        Target("dlcache memory", "beyond_buffers_mb", at_most=50),
        Target("dlcache memory", "growth_mb", at_most=1),
        Target(PLAIN, baseline="memcpy", at_least=0.7),
        Target(RAW, baseline="memcpy"),
        Target(HALF, baseline=TURBO),
        *scaling.TARGETS,
    ],
)
