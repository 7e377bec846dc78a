"""Sources of several shards, and running the command under fault_shim.cpp."""

import concurrent.futures
import json
import os
import shutil
import subprocess
import tempfile
import time

import numpy as np
from compiling import (
    command,
    encode,
    key_that_ends_a_shard,
    noise,
    read_files,
    writable,
    write_files,
)
from labelling import write
from PIL import Image
from programs import ROOT

SHIM = ROOT / "build/native/tests/libfault_shim.so"


def picture(seed):
    return encode(noise(seed=seed))


def mask(seed, size=(13, 9)):
    values = np.random.default_rng(seed).integers(0, 3, size[::-1], np.uint8)
    return encode(Image.fromarray(values))


def sharded(prefixes):
    """A shard of three images for each prefix: `<prefix>-0.png`, `<prefix>-00.png` and a last."""
    files = {}
    for prefix in prefixes:
        files |= {f"{prefix}-{n}.png": picture(len(files) + len(n)) for n in ("0", "00")}
        files[key_that_ends_a_shard(prefix)] = encode(noise(100, 100, seed=len(files)))
    return files


def class_folders(source):
    return write_files(source, sharded(["cat/a", "cat/b", "dog/a", "dog/b"]))


def yolo(source):
    images = sharded(["images/a", "images/b"])
    labels = {f"labels/{name[7:-4]}.txt": "0 0.5 0.5 0.4 0.4\n" for name in images}
    lists = {
        "train.txt": "".join(f"./{name}\n" for name in images),
        "val.txt": "./images/a-0.png\n",
    }
    settings = {"data.yaml": "train: train.txt\nval: val.txt\nnames: [cat, dog]\n"}
    return write(source, images | labels | lists | settings)


def masked(source):
    images = sharded(["images/a", "images/b"])
    masks = {
        name.replace("images", "masks"): mask(n, (100, 100) if n % 3 == 2 else (13, 9))
        for n, name in enumerate(images)
    }
    return write_files(source, images | masks)


def shimmed(**settings):
    """The environment for the shim. By default its clock says that no file is recent."""
    settings = {"now": int(time.time()) + 3600, **settings}
    named = {name.upper(): str(value) for name, value in settings.items()}
    return {**os.environ, "LD_PRELOAD": str(SHIM), **named}


def start(arguments, **settings):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(command(*arguments, "--json"), env=shimmed(**settings), **pipes)


def finish(process):
    """The exit status, and what `--json` printed."""
    output = process.communicate(timeout=120)[0]
    return process.returncode, json.loads(output or "{}")


def succeed(*arguments, **settings):
    status, report = finish(start(arguments, **settings))
    assert status == 0, report
    return report


def logged(*arguments, **settings):
    """The report, and a (call, path) for each line of the shim's log."""
    with tempfile.NamedTemporaryFile("r") as log:
        report = succeed(*arguments, fault_log=log.name, **settings)
        return report, [tuple(line.rstrip("\n").split(" ", 1)) for line in log]


def in_parallel(check, cases):
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        return list(pool.map(check, cases))


def published(cache):
    """The manifest and the files that it names, or None without a manifest."""
    files = read_files(cache)
    manifest = files.get("manifest.json")
    return manifest and {
        name: content
        for name, content in files.items()
        if name == "manifest.json"
        or (name.count(".") == 1 and name.removeprefix("shards/")[:32].encode() in manifest)
    }


def fresh(source, *options):
    """What a first build publishes."""
    cache = source.with_name("fresh")
    succeed("build", source, cache, *options)
    files = published(cache)
    shutil.rmtree(cache)
    return files


def identities(cache, pattern="shards/*"):
    return {
        (path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in cache.glob(pattern)
    }


def rebuild(source, cache, *options):
    """Checks the result against a first build. Gives the work, and the kinds of file written."""
    before = identities(cache)
    work = succeed("build", source, cache, *options)["work"]
    assert published(cache) == fresh(source, *options)
    return work, sorted(name.split(".")[1] for name, *_ in identities(cache) - before)


def overwrite(path, content):
    """In place, and with its size and modification time as they were."""
    before = path.stat()
    assert len(content) == before.st_size
    with writable(path).open("r+b") as file:
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rot(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 0x10
    overwrite(path, content)
