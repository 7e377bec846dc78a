from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.caches import cache_path
from benchmarks.workload import Context, Measures, made
from benchmarks.workloads.classify import ours as classify
from benchmarks.workloads.classify import photos
from benchmarks.workloads.jpeg import fidelity


def prepare(context: Context) -> None:
    """From the pixels that FFCV is given, since another resize would compress differently."""
    import dlcache

    def write(path: Path) -> None:
        schema = {"image": dlcache.fields.Image(), "label": dlcache.fields.Label()}
        with dlcache.Writer(path, schema, codec="jpeg", quality=fidelity.QUALITY) as out:
            for file in photos.files(photos.originals(context)):
                out.add(
                    {"image": np.asarray(photos.load_small(file)), "label": int(file.parent.name)}
                )

    made(cache_path(context, "jpeg"), write)


def load(context: Context, **settings: Any) -> Measures:
    import dlcache

    measures = classify.load(context, codec="jpeg", **settings)
    data = dlcache.Dataset(cache_path(context, "jpeg"))
    return {**measures, "psnr_db": fidelity.psnr(context, lambda i: data[i]["image"])}
