"""What `device` and `pin_memory` do on a machine without a GPU."""

import os
import pathlib
import subprocess
import sys

import pytest
import torch
from programs import ROOT

import dlcache
from dlcache.torch import DataLoader

HERE = pathlib.Path(__file__).parent
SIMULATED_CORE = next(ROOT.glob("build/native/tests/_core*.so"), None)

needs_no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


@needs_no_gpu
@pytest.mark.parametrize("device", ["cuda", "cuda:1", 0, torch.device("cuda"), {"image": "cuda"}])
def test_asking_for_cuda_says_what_to_change(photos, device):
    with pytest.raises(dlcache.Error, match='pass device="cpu"'):
        DataLoader(photos, device=device)


@needs_no_gpu
def test_pin_memory_warns_as_torch_does_and_goes_on(photos):
    with pytest.warns(UserWarning, match="finds no GPU"):
        loader = DataLoader(photos, pin_memory=True)
    assert loader.config()["pin_memory"] is False
    assert len(list(loader)) == 50


@pytest.mark.parametrize(
    ("kind", "options", "error", "message"),
    [
        (DataLoader, {"device": "mps"}, ValueError, '"cpu" or "cuda:N", not "mps"'),
        (DataLoader, {"device": ["cuda"]}, TypeError, "device must be"),
        (DataLoader, {"device": {"img": "cpu"}}, ValueError, 'dict has the key "img"'),
        (DataLoader, {"pin_memory": "yes"}, TypeError, "pin_memory must be"),
        (dlcache.Loader, {"device": "cuda"}, ValueError, "dlcache.torch.DataLoader"),
        (dlcache.Loader, {"pin_memory": True}, ValueError, "dlcache.torch.DataLoader"),
    ],
)
def test_a_wrong_option_is_named(photos, kind, options, error, message):
    with pytest.raises(error, match=message):
        kind(photos, **options)


@pytest.mark.skipif(not SIMULATED_CORE, reason="`make test` builds the simulation")
def test_the_torch_adapter_on_simulated_gpus():
    # In a process of its own, which loads the simulation in place of the extension module.
    command = [sys.executable, "-m", "pytest", "-q", "-p", "simulated_core", "simulated_gpu.py"]
    environment = os.environ | {"DLCACHE_SIMULATED_CORE": str(SIMULATED_CORE)}
    done = subprocess.run(command, cwd=HERE, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
