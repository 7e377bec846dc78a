"""What of a batch cannot be spread over workers, and how many of them it leaves busy."""

import itertools
import json
import subprocess
import time
from collections.abc import Callable
from typing import Any

from benchmarks.caches import cache_path
from benchmarks.workload import Context, Measures, Target, warm

WORKERS = 32
NAME = f"dlcache raw, as if on {WORKERS} cores"
TARGETS = [
    Target(NAME, "next_percent", at_most=100 / WORKERS),
    Target(NAME, "pool_percent", at_most=100 / WORKERS),
    Target(NAME, "busy_workers", at_least=0.9 * WORKERS),
]


def measure(context: Context, open_loader: Callable[[], Any]) -> Measures:
    """`next_us` is the processor time of the thread that takes a batch and drops the one before."""
    warm(cache_path(context, "raw"))
    with open_loader() as loader:
        stream = itertools.chain.from_iterable(itertools.repeat(loader))
        for _ in range(2):
            batches, start, used = 0, time.perf_counter(), time.thread_time()
            while time.perf_counter() - start < context.seconds / 2:
                next(stream)
                batches += 1
        taking = (time.thread_time() - used) / batches
        config = loader.config() | {"num_workers": WORKERS, "prefetch_factor": None}
    # The program times a few batches of a new process, which must cost what later epochs' do.
    config["dataset"]["verify"] = False
    command = [str(context.programs / "many_workers"), json.dumps(config), str(taking)]
    return dict(json.loads(subprocess.check_output(command)))
