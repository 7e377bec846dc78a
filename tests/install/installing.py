"""Running programs as on another machine: outside the checkout, and without its environment."""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).parent
ROOT = HERE.parents[1]
UV = pathlib.Path(sys.executable).with_name("uv")
INHERITED = ("PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL")
# With these, builds in different temporary folders have the same relative paths, so ccache
# compiles the sources once for all of them.
SHARED_OBJECTS = {"CCACHE_BASEDIR": tempfile.gettempdir(), "SKBUILD_BUILD_DIR": "build/pip"}
EXTRAS = "parquet,video,remote,s3"
# The number of samples that extras.py loads with each.
LOADED_WITH_EXTRAS = {"parquet": 24, "video": 12, "remote": 120, "s3": 120}


def attempt(*command, cwd="/", **variables):
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | SHARED_OBJECTS | variables,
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


def conda_environment(prefix, *arguments):
    assert shutil.which("micromamba"), "this needs micromamba on the PATH"
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "--yes", *channel, "--prefix", prefix, *arguments)
    return prefix


def wheel_for(python):
    """`python` is a version such as "3.11" or "3.14t"."""
    abi = "cp" + python.replace(".", "") if python in ("3.10", "3.11", "3.14t") else "abi3"
    (wheel,) = ROOT.glob(f"build/dist/dlcache-*-{abi}-manylinux_2_28_x86_64.whl")
    return wheel


def conda_python(python):
    """The prefix of that version of Python, which `make wheel` may have installed already."""
    run("make", f"build/wheel/pythons/{python}/bin/python", cwd=ROOT)
    return ROOT / "build/wheel/pythons" / python


def with_wheel(folder, python, *packages, extras=""):
    """The `bin` of a new virtual environment that has the wheel for that version of Python."""
    run(UV, "venv", "--python", conda_python(python) / "bin/python", folder / "venv")
    # uv chooses for RHEL 8, and so it rejects a wheel whose tags do not suit that or the Python.
    options = ["--python", folder / "venv", "--python-platform", "x86_64-manylinux_2_28"]
    wheel = f"dlcache[{extras}] @ {wheel_for(python).as_uri()}"
    run(UV, "pip", "install", *options, "--only-binary", ":all:", wheel, *packages)
    return folder / "venv/bin"


def run_script(programs, name, folder, *arguments):
    """Runs a script of this folder in `folder`, and returns the JSON on its last line."""
    script = shutil.copy(HERE / name, folder)
    return json.loads(run(programs / "python", script, *arguments, cwd=folder).splitlines()[-1])


def compile_and_train(programs, photos, folder, *neighbours):
    """With the `dlcache` and `python` in `programs`. Returns the accuracy."""
    cache = folder / "photos.dlcache"
    run(programs / "dlcache", "build", photos, cache, "--short-side", 48, "--codec", "zstd")
    assert "120 samples" in run(programs / "dlcache", "verify", cache)
    script = shutil.copy(HERE / "train.py", folder)
    return float(run(programs / "python", script, photos, cache, *neighbours).split()[-1])
