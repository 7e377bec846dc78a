"""Pose estimation: DeepLabCut's bottom-up training recipe, on video frames with keypoints."""

from benchmarks import inputs, scaling
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.pose import frames, ours, peers

RAW = "dlcache raw"
PACKED = "dlcache packed"
ZSTD = "dlcache zstd"
ALBUMENTATIONS = "Albumentations, torch DataLoader"

WORKLOAD = Workload(
    f"2 GB of whole frames; affine, a keypoint crop to {frames.CROP}, equalisation, motion blur "
    f"and noise; normalised float32 planar; batch {frames.BATCH}; shuffled; warm.",
    "a DeepLabCut project with its frames",
    inputs.find_poses,
    frames.prepare,
    [
        Contender(RAW, ours.load, [{"codec": "raw"}]),
        Contender(PACKED, ours.load, [{"codec": "packed"}]),
        Contender(ZSTD, ours.load, [{"codec": "zstd"}]),
        Contender(scaling.NAME, ours.scale),
        Contender(
            ALBUMENTATIONS,
            peers.albumentations,
            [{"extra_workers": n} for n in (0, 1, 2)],
            peer=True,
        ),
    ],
    [
        Target(RAW, baseline=ALBUMENTATIONS, at_least=35),
        Target(PACKED, baseline=ZSTD, at_least=2),
        Target(RAW, "cache_mb", baseline=PACKED, at_least=4),
        Target(ZSTD, baseline=ALBUMENTATIONS, at_least=12),
        *scaling.TARGETS,
    ],
)
