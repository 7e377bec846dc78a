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
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]


def run(*arguments, folder=ROOT):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, timeout=900
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


@pytest.mark.parametrize("framework", ["accelerate", "lightning", "transformers"])
def test_the_tests_of_a_framework_pass_on_two_ranks(framework):
    tests = ROOT / f"tests/python/loader/test_{framework}.py"
    output = run(*TORCHRUN, "-m", "pytest", "-xq", "-p", "no:cacheprovider", tests)
    assert output.count(" passed") == 2


@pytest.fixture
def cache(tmp_path):
    rng = np.random.default_rng(0)
    return image_dataset(tmp_path / "cache", [noise(rng, (4, 4, 3)) for _ in range(21)]).path


def test_a_script_that_imports_accelerate_first(tmp_path, cache):
    run(*TORCHRUN, HERE / "accelerate_script.py", cache, folder=tmp_path)
    for rank in range(2):
        steps = json.loads((tmp_path / f"{rank}.json").read_text())
        assert steps == [list(range(8, 16)), list(range(16, 21))]


@pytest.mark.parametrize("package", ["lightning.pytorch", "pytorch_lightning"])
def test_a_script_whose_ranks_lightning_starts(tmp_path, cache, package):
    run(HERE / "lightning_script.py", package, cache, folder=tmp_path)
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert [len(report["trained"]) for report in reports] == [11, 11]
    assert {label for report in reports for label in report["trained"]} == set(range(21))
    assert sorted(label for report in reports for label in report["validated"]) == [*range(21)]
