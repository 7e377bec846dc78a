"""Raster Vision's own training loop, with a model that costs next to nothing."""

from benchmarks import inputs
from benchmarks.workload import Contender, Target, Workload
from benchmarks.workloads.rastervision import learners, scenes

OURS = "dlcache"
FALLBACK = "dlcache, its own transforms"
STOCK = "Raster Vision"

WORKLOAD = Workload(
    f"{scenes.COUNT} three-band uint16 TIFFs of {scenes.SIDE} px with GeoJSON buildings, "
    f"scaled by a StatsTransformer; random windows of {learners.WINDOW} px, resized to 256 and "
    f"back, as in its quickstart; its default augmentation; batch {learners.BATCH}; warm. "
    "`train_epoch` runs a model and a loss that read one pixel of each sample.",
    "a one-band 16-bit TIFF beside an 8-bit mask of its size",
    inputs.find_scene,
    scenes.prepare,
    [
        Contender(OURS, learners.train, [{"cached": True}], environment="rastervision"),
        Contender(
            FALLBACK,
            learners.train,
            [{"cached": True, "native": False}],
            environment="rastervision",
        ),
        Contender(
            STOCK,
            learners.train,
            [{"cached": False, "extra_workers": n} for n in (0, 1)],
            environment="rastervision",
        ),
    ],
    [Target(OURS, baseline=STOCK, at_least=10)],
)
