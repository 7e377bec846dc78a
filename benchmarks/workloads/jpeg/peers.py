from typing import Any

import numpy as np

from benchmarks.workload import Context, Measures
from benchmarks.workloads.classify import peers as classify
from benchmarks.workloads.jpeg import fidelity


def ffcv(context: Context, batches_ahead: int) -> Measures:
    from ffcv.libffcv import imdecode
    from ffcv.reader import Reader

    beton = classify.ffcv_file(context, "jpg", jpeg_quality=fidelity.QUALITY)
    measures = classify.time_ffcv(context, beton, flip=False, batches_ahead=batches_ahead)
    reader = Reader(str(beton))
    sizes = dict(zip(reader.alloc_table["ptr"], reader.alloc_table["size"], strict=True))

    def decode(i: int) -> Any:
        """As its loader does."""
        _, width, height, start = reader.metadata["f0"][i].item()
        stored = np.fromfile(beton, np.uint8, int(sizes[start]), offset=start)
        pixels = np.empty((height, width, 3), np.uint8)
        imdecode(stored, pixels, height, width, height, width, 0, 0, 1, 1, False, False)
        return pixels

    return {
        **measures,
        "cache_mb": beton.stat().st_size / 1e6,
        "psnr_db": fidelity.psnr(context, decode),
    }
