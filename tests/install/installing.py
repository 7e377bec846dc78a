"""Running programs as on another machine: outside the checkout, and without its environment."""

import os
import pathlib
import shutil
import subprocess
import sys

HERE = pathlib.Path(__file__).parent
ROOT = HERE.parents[1]
UV = pathlib.Path(sys.executable).with_name("uv")
INHERITED = ("PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL")


def attempt(*command, cwd="/", **variables):
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3600,
    )


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout[-8000:]
    return done.stdout


def with_pip(folder):
    """A new virtual environment's `bin`."""
    run(sys.executable, "-m", "venv", folder / "venv")
    return folder / "venv/bin"


def compile_and_train(programs, photos, folder, *neighbours):
    """With the `dlcache` and `python` in `programs`. Returns the accuracy."""
    cache = folder / "photos.dlcache"
    run(programs / "dlcache", "build", photos, cache, "--short-side", 48, "--codec", "zstd")
    assert "120 samples" in run(programs / "dlcache", "verify", cache)
    script = shutil.copy(HERE / "train.py", folder)
    return float(run(programs / "python", script, photos, cache, *neighbours).split()[-1])
