"""Lightning, Accelerate and Transformers on two gloo ranks, each of which runs the same tests."""

import json
import os
import pathlib
import subprocess
import sys

import numpy as np
import pytest
from samples import image_dataset, noise

HERE = pathlib.Path(__file__).parent
ROOT = HERE.parents[2]


def run(*arguments, folder=ROOT):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, timeout=900
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


@pytest.mark.parametrize("framework", ["accelerate", "lightning", "transformers"])
def test_the_tests_of_a_framework_pass_on_two_ranks(framework):
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    tests = ROOT / f"tests/python/loader/test_{framework}.py"
    output = run(*torchrun, "-m", "pytest", "-xq", "-p", "no:cacheprovider", tests)
    assert output.count(" passed") == 2


@pytest.mark.parametrize("package", ["lightning.pytorch", "pytorch_lightning"])
def test_a_script_whose_ranks_lightning_starts(tmp_path, package):
    rng = np.random.default_rng(0)
    data = image_dataset(tmp_path / "cache", [noise(rng, (4, 4, 3)) for _ in range(21)])
    run(HERE / "lightning_script.py", package, data.path, folder=tmp_path)
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert [len(report["trained"]) for report in reports] == [11, 11]
    assert {label for report in reports for label in report["trained"]} == set(range(21))
    assert sorted(label for report in reports for label in report["validated"]) == [*range(21)]
