"""A script that imports Accelerate first, and makes its first loader inside a call: `CACHE`."""

import json
import pathlib
import sys

from accelerate import Accelerator, skip_first_batches

import dlcache.torch

accelerator = Accelerator(cpu=True)
loader = accelerator.prepare(dlcache.torch.DataLoader(dlcache.Dataset(sys.argv[1]), 4))
steps = [accelerator.gather_for_metrics(b["label"]).tolist() for b in skip_first_batches(loader, 1)]
pathlib.Path(f"{accelerator.process_index}.json").write_text(json.dumps(steps))
accelerator.end_training()
