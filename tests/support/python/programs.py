"""Running a few lines as a program of their own, perhaps on a pretend filesystem or clock."""

import json
import os
import pathlib
import subprocess
import sys
import textwrap

ROOT = pathlib.Path(__file__).parents[3]
PRELUDE = """
import json, os, sys, time
import dlcache
from dlcache import samplers, transforms as T
from benchmarks import storage
path = __import__("pathlib").Path(sys.argv[1])
"""
PRETEND_CLOCK = """
import ctypes
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
libc = ctypes.CDLL(None)
time.sleep = lambda s: libc.nanosleep((ctypes.c_long * 2)(*divmod(int(s * 1e9), 10**9)), None)
"""


def run(program, path, shim=None, pretend_clock=False):
    """Returns what the program leaves in `result`. filesystem_shim.cpp lists the shims."""
    folders = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    names = ["clock"] * pretend_clock + ["filesystem"] * bool(shim)
    libraries = [ROOT / f"build/native/tests/lib{name}_shim.so" for name in names]
    assert all(library.exists() for library in libraries), "run `make develop` first"
    if libraries:
        environment |= {"LD_PRELOAD": " ".join(map(str, libraries)), "SHIM": shim or ""}
    if pretend_clock:
        environment["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's idle threads would spin.
    text = PRELUDE + PRETEND_CLOCK * pretend_clock + textwrap.dedent(program)
    text += "\nprint(json.dumps(result))"
    command = [sys.executable, "-c", text, path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)
