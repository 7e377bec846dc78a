"""The contenders, which differ in the learner's class alone."""

import contextlib
import json
import os
import tempfile
import time
from typing import Any

from benchmarks.workload import Context, Measures, TimeIsUpError, warm
from benchmarks.workloads.rastervision.scenes import BANDS, COUNT

WINDOW = 300
BATCH = 32
# For each scene in an epoch, which is more than any run gets through.
WINDOWS = 2000


def open_scenes(context: Context, transform: Any) -> Any:
    from rastervision.core.data import ClassConfig, StatsTransformer
    from rastervision.pytorch_learner import SemanticSegmentationRandomWindowGeoDataset
    from torch.utils.data import ConcatDataset

    folder = context.work / "scenes"
    mean, deviation = json.loads((folder / "statistics.json").read_text())
    scaling = StatsTransformer([mean] * BANDS, [deviation] * BANDS)
    classes = ClassConfig(names=["building", "background"], null_class="background")
    return ConcatDataset(
        SemanticSegmentationRandomWindowGeoDataset.from_uris(
            str(folder / f"{number}.tif"),
            label_vector_uri=str(folder / f"{number}.geojson"),
            label_vector_default_class_id=0,
            class_config=classes,
            image_raster_source_kw={"raster_transformers": [scaling]},
            size_lims=(WINDOW, WINDOW + 1),
            out_size=WINDOW,
            max_windows=WINDOWS,
            transform=transform,
        )
        for number in range(COUNT)
    )


def train(context: Context, cached: bool, native: bool = True, extra_workers: int = 0) -> Measures:
    os.environ.update(DLCACHE_DIR=str(context.work / "caches"), NO_ALBUMENTATIONS_UPDATE="1")
    import albumentations
    import torch
    from rastervision import pytorch_learner as rv
    from rastervision.core.data import ClassConfig

    from dlcache.integrations import rastervision as ours

    torch.set_num_threads(1)  # As where a GPU does the arithmetic.
    data = rv.SemanticSegmentationGeoDataConfig(
        class_config=ClassConfig(names=["building", "background"]),
        num_workers=context.threads + extra_workers,
    )
    transform = data.get_data_transforms()[1]
    if not native:
        transform = albumentations.Compose([transform, albumentations.Lambda()])
    dataset = open_scenes(context, transform)
    steps: list[float] = []

    class Model(torch.nn.Linear):
        def forward(self, images: torch.Tensor) -> torch.Tensor:
            return super().forward(images[:, :, 0, 0])

    def loss(scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        steps.append(time.perf_counter())
        if steps[-1] - steps[0] > 2 * context.seconds and len(steps) > 5 * data.num_workers:
            raise TimeIsUpError
        return torch.nn.functional.cross_entropy(scores, labels[:, 0, 0])

    config = rv.SemanticSegmentationLearnerConfig(
        data=data, solver=rv.SolverConfig(batch_sz=BATCH), log_tensorboard=False
    )
    with tempfile.TemporaryDirectory() as output:
        kind = (ours if cached else rv).SemanticSegmentationLearner
        learner = kind(config, output, dataset, [], model=Model(BANDS, 2), loss=loss)
        warm(context.work / ("caches" if cached else "scenes"))
        with contextlib.suppress(TimeIsUpError):
            learner.train_epoch(learner.opt, step_scheduler=learner.step_scheduler)
    # Workers deliver in turns, so whole turns are counted. The first two are slow, since the
    # progress bar starts a second set of workers, and abandons it.
    first = max(len(steps) // 4, 3 * data.num_workers - 1)
    turns = steps[first :: 1 if cached and native else data.num_workers]
    batches = steps.index(turns[-1]) - steps.index(turns[0])
    return {"rate": BATCH * batches / (turns[-1] - turns[0])}
