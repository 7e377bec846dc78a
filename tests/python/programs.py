"""Running a few lines as a program of their own, perhaps on a pretend filesystem."""

import json
import os
import pathlib
import subprocess
import sys
import textwrap

ROOT = pathlib.Path(__file__).parents[2]
PRELUDE = """
import json, os, sys, time
import dlcache
from dlcache import samplers, transforms as T
from benchmarks import storage
path = __import__("pathlib").Path(sys.argv[1])
"""


def run(program, path, shim=None):
    """Returns what the program leaves in `result`. filesystem_shim.cpp lists the shims."""
    folders = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    if shim:
        library = ROOT / "build/native/tests/libfilesystem_shim.so"
        assert library.exists(), "run `make develop` first"
        environment |= {"LD_PRELOAD": str(library), "SHIM": shim}
    text = PRELUDE + textwrap.dedent(program) + "\nprint(json.dumps(result))"
    command = [sys.executable, "-c", text, path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)
