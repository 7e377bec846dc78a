"""The same rows as tensors in memory, in torch's loader."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Context, Measures, time_stock_loader
from benchmarks.workloads.rows import table

NO_FILES = Path(os.devnull)
# What gathers the rows: the main thread, torch's own threads, or worker processes.
SETTINGS = [{"way": way} for way in ("alone", "threads", "workers")]


def tensors() -> Any:
    import torch

    blocks = list(table.blocks(table.SHAPES, table.ROWS))
    columns = (np.concatenate([block[name] for block in blocks]) for name in blocks[0])
    return torch.utils.data.TensorDataset(*map(torch.from_numpy, columns))


def time_way(context: Context, way: str, dataset: Any, **options: Any) -> Measures:
    import torch

    torch.set_num_threads(context.threads if way == "threads" else 1)
    workers = context.threads if way == "workers" else 0
    return time_stock_loader(context, NO_FILES, dataset, workers, **options)


def by_row(context: Context, way: str) -> Measures:
    return time_way(context, way, tensors(), batch_size=table.BATCH, shuffle=True)


def by_batch(context: Context, way: str) -> Measures:
    """Nothing is collated: the sampler gives a batch's indices as one."""
    from torch.utils.data import BatchSampler, RandomSampler

    dataset = tensors()
    sampler = BatchSampler(RandomSampler(dataset), table.BATCH, drop_last=False)
    return time_way(context, way, dataset, batch_size=None, sampler=sampler)
