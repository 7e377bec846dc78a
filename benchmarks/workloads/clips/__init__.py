"""Video: clips of consecutive frames, with one crop for each clip."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.clips import ours, peers, videos

RAW = "dlcache raw"
STOCK = "torch DataLoader"

WORKLOAD = Workload(
    f"2 GB of video frames; clips of {videos.LENGTH} from every frame, without masks; a random "
    f"crop of {videos.CROP}; uint8 planar; batch {videos.BATCH}; shuffled; warm. "
    "A sample is a clip.",
    "a folder of numbered JPEG frames, 480 px high",
    inputs.find_frames,
    videos.prepare,
    [
        Contender(RAW, ours.load),
        Contender(
            STOCK,
            peers.stock,
            [{"decoder": name, "extra_workers": n} for name in peers.DECODERS for n in (0, 1)],
            peer=True,
        ),
    ],
    [Target(RAW, baseline=STOCK, at_least=15)],
)
