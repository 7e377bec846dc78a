"""A locale with decimal commas changes nothing."""

import os
import subprocess
import sys

import pytest
from labelling import write

PROGRAM = """
import locale, sys, dlcache
from dlcache import transforms as T
locale.setlocale(locale.LC_ALL, "")
cache = sys.argv[1] + "/cache"
dlcache.build(sys.argv[1], cache, quiet=True, dtype="float32", nodata=0.5)
data = dlcache.Dataset(cache)
loader = dlcache.Loader(data, transforms=[T.Normalize([0.25], [1.5])])
print(locale.str(0.5), data.classes == ["caf\\xe9"], data.metadata["nodata"])
print(*loader.peek()["boxes"][0], *loader.config()["transforms"][0]["std"])
"""


def test_numbers_are_read_alike_under_a_german_locale(tmp_path, source):
    name = "de_DE.ISO-8859-1"
    define = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / name]
    if subprocess.run(define, capture_output=True).returncode != 0:
        pytest.skip("the locales' definitions are not installed")
    labels = {"data.yaml": "train: images\nnames: [café]", "labels/a.txt": "0 .5 .5 .125 .25"}
    write(source, labels | {"images/a.png": None})
    german = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": name}
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, source], env=german, timeout=120
    )
    assert output.decode().splitlines() == ["0,5 True 0.5", "87.5 37.5 112.5 62.5 1.5"]
