"""The LibTorch programs, which `make test` builds against an installed copy of the library."""

import subprocess

import numpy as np
import pytest
import torch
from programs import ROOT

import dlcache
from dlcache import fields

PROGRAM = ROOT / "build/libtorch/train"
SIMULATION = PROGRAM.parents[1] / "libtorch-tests/simulated_libtorch"

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="`make test` builds the example")


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Noisy stripes, across or down."""
    path, rng = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    schema = {"image": fields.Image(), "label": fields.Label()}
    with dlcache.Writer(path, schema, classes=["across", "down"]) as out:
        for i in range(256):
            image = rng.integers(0, 128, (64, 1, 3)) + rng.integers(0, 128, (64, 64, 3))
            out.add({"image": image.swapaxes(0, i % 2), "label": i % 2})
    return path


def train(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, timeout=120)


def test_it_learns_from_a_cache(stripes):
    done = train(stripes, "cuda" if torch.cuda.is_available() else "cpu", "4")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("epoch 4")
    assert float(done.stdout.split()[-1]) > 0.95


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_it_for_a_missing_gpu_says_what_to_change(stripes):
    done = train(stripes, "cuda")
    assert done.returncode == 1
    assert 'use the device "cpu"' in done.stderr


def test_the_data_loader_on_a_simulated_gpu_backend():
    done = subprocess.run([SIMULATION], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
