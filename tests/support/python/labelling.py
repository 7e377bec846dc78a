"""Making small annotated datasets, and reading their labels back."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from compiling import encode, noise, write_files

import dlcache
from dlcache._command import EXECUTABLE

PICTURE = encode(noise(200, 100))


def write(folder, files):
    """A text is written as UTF-8, a dict as JSON, and None as a picture of 200x100."""

    def content(value):
        value = json.dumps(value) if isinstance(value, dict) else value
        return PICTURE if value is None else value.encode() if isinstance(value, str) else value

    return write_files(folder, {name: content(value) for name, value in files.items()})


def samples(cache, split=None):
    data = dlcache.Dataset(cache, split=split)
    return {data.key(index): data[index] for index in range(len(data))}


def compiled(source, cache, **options):
    """The report, and the samples by key."""
    return dlcache.build(source, cache, quiet=True, **options), samples(cache)


def refusal(source, cache, **options):
    with pytest.raises(dlcache.Error) as caught:
        dlcache.build(source, cache, quiet=True, **options)
    return str(caught.value)


def changes(report):
    return {name: change["count"] for name, change in report["build"]["changes"].items()}


def notices(report):
    return "\n".join(report["build"]["notices"])


def assert_near(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=1e-6)


def rings(sample, instance):
    own = sample["polygons"][sample["polygons"][:, 2] == instance]
    return [own[own[:, 3] == ring, :2] for ring in np.unique(own[:, 3])]


def fill(sample, instance):
    """The pixels whose centres are in any ring, by the even-odd rule. Edges must be upright."""
    mask = np.zeros(sample["image"].shape[:2], bool)
    for ring in rings(sample, instance):
        crossings = np.zeros((mask.shape[0], mask.shape[1] + 1), np.uint8)
        for (x, y), (next_x, next_y) in zip(ring, np.roll(ring, 1, 0), strict=True):
            assert x == next_x or y == next_y
            crossings[int(min(y, next_y)) : int(max(y, next_y)), int(x)] ^= 1
        mask |= np.bitwise_xor.accumulate(crossings, 1)[:, :-1].astype(bool)
    return mask


def commands(message):
    """The commands that end a refusal, each on a line of its own."""
    found = re.findall(r"^  (dlcache build .*)$", message, re.MULTILINE)
    assert found, message
    assert message.rstrip().endswith(found[-1])
    return found


def follow(source, cache, **options):
    """Pastes each command of a refused build into a shell, and returns the samples that each gave.

    The cache of the last command stays.
    """
    results = []
    path = {"PATH": f"{EXECUTABLE.parent}:{os.environ['PATH']}", "DLCACHE_PYTHON": sys.executable}
    for command in commands(refusal(source, cache, **options)):
        shutil.rmtree(cache, ignore_errors=True)
        subprocess.run(["bash", "-c", command], env=path, cwd="/", check=True, timeout=120)
        results.append(samples(cache))
    return results
