"""Whatever goes wrong, it leaves the old cache or the new one, and can be run again."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from compiling import column, encode, noise, read_files, write_files
from rebuilding import (
    class_folders,
    finish,
    fresh,
    in_parallel,
    logged,
    masked,
    overwrite,
    picture,
    published,
    sharded,
    shimmed,
    start,
    succeed,
    yolo,
)

import dlcache

# With a format, a build opens no image to recognise the source.
CLASSES = "--format=classes"
MESSAGES = {"fail": "Input/output error", "full": "No space left on device"}


class Trial:
    """A command that changes a folder, run each time on a new copy of that as it is now."""

    def __init__(self, folder, arguments, cache=lambda folder: folder):
        self.folder, self.arguments, self.cache = folder, arguments, cache
        self.old = published(cache(folder))
        copy = self.copy("whole")
        calls = logged(*arguments(copy), fault_path=copy)[1]
        self.calls = [(call, path) for call, path in calls if call != "decode"]
        self.new = published(cache(copy))
        assert self.new not in (None, self.old)

    def copy(self, name):
        """Of hard links, which the ledger takes for the same files."""
        copy = self.folder.with_name(f"{self.folder.name}-{name}")
        if self.folder.exists():
            shutil.copytree(self.folder, copy, copy_function=os.link)
        for lock in list(copy.rglob("dlcache.lock")):
            lock.unlink()
            lock.touch()
        return copy

    def points(self, *calls):
        return [at for at, (call, _) in enumerate(self.calls) if call in calls]

    def run(self, fault, at):
        """Gives the copy, the exit status and the report."""
        copy = self.copy(f"{fault}-{at}")
        process = start(self.arguments(copy), fault=fault, fault_at=at, fault_path=copy)
        status, report = finish(process)
        assert published(self.cache(copy)) in ((self.new,) if status == 0 else (self.old, self.new))
        return copy, status, report

    def run_again(self, copy):
        status, report = finish(start(self.arguments(copy)))
        assert status == 0 or "already merged" in report["error"]
        assert published(self.cache(copy)) == self.new
        assert not [name for name in read_files(copy) if ".unfinished" in name]
        return report


def build_trial(source, cache, shards, rebuild):
    prefixes = [f"{n % 2}/{n}" for n in range(shards)]
    write_files(source, sharded(prefixes))
    if rebuild:
        succeed("build", source, cache, CLASSES)
        write_files(source, {f"{name}-0.png": picture(100 + n) for n, name in enumerate(prefixes)})
    return Trial(cache, lambda folder: ["build", source, folder, CLASSES, "--prune"])


def merge_trial(source, cache):
    succeed("build", write_files(source, sharded(["a", "b"])), cache, "--size=4x4")
    for number in range(2):
        succeed("build", source, cache, f"--part={number}/2")
    return Trial(cache, lambda folder: ["merge", folder, "--prune"])


def stage_trial(source, cache):
    node = cache.with_name("node")
    succeed("build", write_files(source, sharded(["a"])), cache, "--size=4x4")
    name = os.path.basename(succeed("stage", cache, node)["path"])
    succeed("build", source, cache)
    arguments = ["--jobs=1", "--prune", cache]
    return Trial(node, lambda folder: ["stage", *arguments, folder], lambda folder: folder / name)


TRIALS = {
    "build": lambda source, cache: build_trial(source, cache, 1, rebuild=False),
    "rebuild": lambda source, cache: build_trial(source, cache, 1, rebuild=True),
    "merge": merge_trial,
    "stage": stage_trial,
}


@pytest.mark.parametrize("rebuild", [False, True], ids=["build", "rebuild"])
def test_a_kill_at_any_of_100_points_loses_at_most_the_open_shard(source, cache, rebuild):
    trial = build_trial(source, cache, 8, rebuild)
    each = 1 if rebuild else 3

    def check(at):
        copy, status, _ = trial.run("kill", at)
        assert status == -signal.SIGKILL
        # A shard is over once the next one has begun, which creates two files.
        begun = sum(c == "create" and p.endswith(".unfinished") for c, p in trial.calls[:at])
        finished = max(begun - 1, 0) // 2
        assert trial.run_again(copy)["work"]["images_decoded"] <= (8 - finished) * each
        assert len(list(copy.glob("shards/*"))) == 16

    in_parallel(check, random.Random(0).sample(range(len(trial.calls)), 100))


@pytest.mark.parametrize("name", ["merge", "stage"])
def test_a_killed_merge_or_staging_can_run_again(source, cache, name):
    trial = TRIALS[name](source, cache)

    def check(at):
        copy, status, _ = trial.run("kill", at)
        assert status == -signal.SIGKILL
        trial.run_again(copy)

    in_parallel(check, trial.points("write", "rename", "remove"))


def test_staging_removes_all_that_a_kill_left_even_if_the_copy_is_complete(source, cache):
    succeed("build", write_files(source, ["a.png"]), cache)
    name = os.path.basename(succeed("stage", cache, cache.with_name("named"))["path"])
    trial = Trial(cache.with_name("node"), lambda to: ["stage", cache, to], lambda to: to / name)

    def check(at):
        node = trial.run("kill", at)[0]
        trial.run_again(node)
        assert os.listdir(node) == [name]
        assert sorted(os.listdir(node / name)) == ["dlcache.lock", "manifest.json", "shards"]
        assert sorted(os.listdir(node / name / "shards")) == sorted(os.listdir(cache / "shards"))

    in_parallel(check, range(len(trial.calls)))


@pytest.mark.parametrize("name", TRIALS)
def test_every_call_that_fails_is_named_or_harmless(source, cache, name):
    trial = TRIALS[name](source, cache)
    assert {"create", "write", "sync", "rename"} <= {call for call, _ in trial.calls}

    def check(case):
        fault, at = case
        copy, status, report = trial.run(fault, at)
        call, path = trial.calls[at]
        if status == 0:
            assert call not in ("write", "sync", "rename") or "/ledger/" in path
        else:
            assert status == 1
            assert MESSAGES[fault] in report["error"]
            assert f'"{copy}' in report["error"]
            trial.run_again(copy)

    cases = [("fail", at) for at in range(len(trial.calls))]
    in_parallel(check, cases + [("full", at) for at in trial.points("write")])


WRITER = """
import json, os, sys
import numpy as np, dlcache
schema = {"image": dlcache.fields.Image(), "label": dlcache.fields.Label()}
for at, path in enumerate(sys.argv[1:]):
    if os.fork() == 0:
        os.environ.update(FAULT_PATH=path, FAULT_AT=str(at))
        try:
            with dlcache.Writer(path, schema) as out:
                for n in range(140):
                    sample = {"image": np.full((80, 80, 3), n, np.uint8), "label": n}
                    out.add(sample, split="ab"[n % 2])
            print("null", flush=True)
        except dlcache.Error as error:
            print(json.dumps(str(error)), flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.parametrize("fault", MESSAGES)
def test_a_writer_names_every_call_that_fails(tmp_path, cache, fault):
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}) as out:
        out.add({"label": 0})
    copies = [shutil.copytree(cache, tmp_path / str(at)) for at in range(40)]
    program = [sys.executable, "-c", WRITER, *copies]
    output = subprocess.check_output(program, env=shimmed(fault=fault), timeout=120)
    errors = list(map(json.loads, output.splitlines()))
    assert errors[-1] is None, "some calls were not reached"
    assert sum(error is not None for error in errors) > 20
    for copy, error in zip(copies, errors, strict=True):
        assert read_files(copy) in (read_files(copies[-1]), error and read_files(cache))
        assert error is None or (MESSAGES[fault] in error and str(copy) in error)


def test_ctrl_c_keeps_the_finished_shards(source, cache):
    trial = build_trial(source, cache, 4, rebuild=True)
    copy, status, report = trial.run("interrupt", trial.points("rename")[1])
    assert (status, report["error"]) == (-signal.SIGINT, "interrupted; no cache was changed")
    assert published(copy) == trial.old
    assert not list(copy.rglob("*.unfinished"))
    assert trial.run_again(copy)["work"]["images_decoded"] == 2


def test_of_several_builders_at_once_only_one_works(source, cache):
    builders = [start(["build", class_folders(source), cache])]
    builders += [start(["build", source, cache]) for _ in range(3)]
    works = [finish(builder)[1]["work"] for builder in builders]
    assert sorted(work["images_decoded"] for work in works) == [0, 0, 0, 12]
    assert published(cache) == fresh(source)


def test_the_ledgers_reader_does_not_keep_the_lock_of_a_killed_build(tmp_path, source, cache):
    succeed("build", write_files(source, ["a.png"]), cache)
    log = tmp_path / "log"
    settings = {"fault": "stop", "fault_at": 0, "fault_reads": 1, "fault_log": log}
    with start(["build", source, cache], fault_path=cache / "ledger", **settings) as process:
        while not log.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    succeed("build", source, cache)


def build_while(change, source, cache, path, at, *options):
    """Makes the change just before the build opens `path` for the time numbered `at`."""
    settings = {"fault": "stop", "fault_path": path, "fault_reads": 1, "fault_at": at}
    process = start(["build", source, cache, "--jobs=1", *options], **settings)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    change()
    process.send_signal(signal.SIGCONT)
    return finish(process)


def test_a_build_reads_the_labels_only_once_it_has_the_lock(source, cache):
    def edit_and_build():
        overwrite(source / "data.yaml", (source / "data.yaml").read_bytes().replace(b"cat", b"cow"))
        succeed("build", source, cache)

    assert build_while(edit_and_build, yolo(source), cache, cache / "dlcache.lock", 0)[0] == 0
    assert dlcache.Dataset(cache).classes[0] == "cow"


def test_an_image_that_changes_as_it_is_read_is_not_taken_for_what_it_was(source, cache):
    one, other = (encode(noise(seed=seed), "BMP") for seed in (1, 2))
    succeed("build", class_folders(source), cache)
    old, path = published(cache), write_files(source, {"cat/x.bmp": one}) / "cat/x.bmp"
    status, report = build_while(lambda: overwrite(path, other), source, cache, path, 1, CLASSES)
    assert (status, published(cache)) == (1, old)
    assert '"cat/x.bmp": the file changed while it was being compiled' in report["error"]
    overwrite(path, one)
    succeed("build", source, cache)
    assert np.array_equal(column(cache)["cat/x.bmp"], noise(seed=1))


def test_a_link_that_is_switched_before_an_image_is_read_misleads_no_later_build(source, cache):
    write_files(source, {".one/x.png": picture(1), ".other/x.png": picture(2)})

    def point(target):
        (source / "cat").unlink(missing_ok=True)
        (source / "cat").symlink_to(target)

    point(".one")
    # The estimate of the cache's size opens it first.
    path = source / "cat/x.png"
    assert build_while(lambda: point(".other"), source, cache, path, 1, CLASSES)[0] == 0
    point(".one")
    succeed("build", source, cache, CLASSES)
    assert np.array_equal(column(cache)["cat/x.png"], noise(seed=1))


def test_an_image_that_changes_after_it_was_read_is_left_for_the_next_build(source, cache):
    succeed("build", class_folders(source), cache)
    path = write_files(source, {"dog/x.png": picture(98)}) / "dog/x.png"
    changed = {"cat/a-0.png": picture(99)}
    status = build_while(lambda: write_files(source, changed), source, cache, path, 0, CLASSES)[0]
    assert status == 0
    assert succeed("build", source, cache)["work"]["images_decoded"] == 1
    assert published(cache) == fresh(source)


@pytest.mark.parametrize("on_error", ["fail", "skip"])
@pytest.mark.parametrize(("make", "name"), [(class_folders, "dog/a-0"), (yolo, "images/b-0")])
def test_a_source_that_vanishes_does_not_replace_the_cache(source, cache, make, name, on_error):
    succeed("build", make(source), cache)
    old, path = published(cache), write_files(source, {f"{name}.png": picture(99)}) / f"{name}.png"
    options = [f"--on-error={on_error}", "--format=yolo" if make is yolo else CLASSES]
    status, report = build_while(lambda: shutil.rmtree(source), source, cache, path, 0, *options)
    assert (status, published(cache)) == (1, old)
    assert "the source changed while it was being read" in report["error"]


@pytest.mark.parametrize(
    ("make", "name", "options"),
    [
        (yolo, "images/a-00.png", []),
        (yolo, "labels/a-00.txt", []),
        (masked, "masks/a-00.png", []),
        (yolo, "images/a-00.png", ["--part=0/2"]),
    ],
)
def test_a_file_that_vanishes_after_the_scan_is_not_skipped(source, cache, make, name, options):
    first, options = make(source) / "images/a-0.png", ["--on-error=skip", *options]
    status, report = build_while((source / name).unlink, source, cache, first, 0, *options)
    assert (status, f'"{source / name}": No such file' in report["error"]) == (1, True)
    assert not list(cache.rglob("manifest.json"))


@pytest.mark.parametrize("mode", ["ram", "disk"])
def test_a_running_loader_keeps_its_version_through_a_rebuild(source, cache, mode):
    dlcache.build(class_folders(source), cache)
    old = list(column(cache).values())
    batches = iter(dlcache.Loader(dlcache.Dataset(cache, cache=mode), 1, prefetch_factor=1))
    seen = [next(batches)]
    write_files(source, {f"{name}-0.png": picture(99) for name in ("cat/b", "dog/a", "dog/b")})
    assert dlcache.build(source, cache)["work"]["images_decoded"] == 3
    for batch, image in zip([*seen, *batches], old, strict=True):
        assert np.array_equal(batch["image"][0].transpose(1, 2, 0), image)
    assert np.array_equal(column(cache)["dog/b-0.png"], noise(seed=99))
