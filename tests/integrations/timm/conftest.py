import subprocess
import sys

import pytest
from timm_folders import write_folder


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # torch's threads spin beside other work.
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Two ranks divide neither split evenly."""
    root = tmp_path_factory.mktemp("photos")
    write_folder(root / "train", 47)
    write_folder(root / "validation", 11)
    return root


@pytest.fixture
def launch():
    """Runs a script, alone or on several ranks, and returns its log."""

    def launch(script, *arguments, ranks=1):
        options = ["--standalone", f"--nproc-per-node={ranks}", "--local-addr=127.0.0.1"]
        launcher = ["-m", "torch.distributed.run", *options] if ranks > 1 else []
        command = [sys.executable, *launcher, script, *map(str, arguments)]
        run = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert run.returncode == 0, run.stderr
        return run.stderr

    return launch
