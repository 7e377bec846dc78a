"""Only an earlier build of the same dataset is replaced unasked."""

import shutil

import pytest
from compiling import column, read_files, run, run_json, write_files
from programs import ROOT
from rebuilding import class_folders, finish, rot, sharded, start

import dlcache

LABELS = {"label": dlcache.fields.Label()}


def write(cache, key="a.png", label=7):
    with dlcache.Writer(cache, LABELS) as out:
        out.add({"label": label}, key=key)


@pytest.fixture(params=["writer", "first release", "other keys", "unreadable manifest"])
def cause(request, tmp_path, source, cache):
    """Makes a source, and a cache that it must not replace. Gives words of the refusal."""
    write_files(source, ["a.png", "b.png"])
    if request.param == "other keys":
        dlcache.build(class_folders(tmp_path / "other"), cache)
        return "no key in common"
    if request.param == "first release":
        shutil.copytree(ROOT / "formats/golden-v1", cache)
        (cache / "dlcache.lock").touch()
        return "a Writer created it"
    write(cache)
    if request.param == "writer":
        return "a Writer created it"
    rot(cache / "manifest.json", 30)
    return "its contents cannot be identified"


@pytest.mark.parametrize("option", ["--prune", "--part=0/2"])
def test_a_build_refuses_before_it_opens_an_image(source, cache, cause, option):
    before = read_files(cache)
    deadly_images = {"fault": "kill", "fault_at": 0, "fault_path": source, "fault_reads": 1}
    status, report = finish(
        start(["build", source, cache, "--format=images", option], **deadly_images)
    )
    assert status == 1
    assert cause in report["error"]
    assert read_files(cache) == before
    assert not list(cache.glob("parts/*"))


def test_overwrite_replaces_it(source, cache, cause):
    with pytest.raises(dlcache.Error, match=cause):
        dlcache.build(source, cache)
    assert dlcache.build(source, cache, overwrite=True, prune=True)["unused_bytes"] == 0
    assert list(column(cache)) == ["a.png", "b.png"]


def test_a_merge_refuses_as_a_build_does(source, cache, cause):
    for number in range(2):
        dlcache.build(source, cache, part=(number, 2), overwrite=True)
    before = read_files(cache)
    with pytest.raises(dlcache.Error, match=f"{cause}.*dlcache merge {cache} --prune --overwrite"):
        dlcache.merge(cache, prune=True)
    assert read_files(cache) == before
    dlcache.merge(cache, overwrite=True)
    assert list(column(cache)) == ["a.png", "b.png"]


@pytest.mark.parametrize("others", ["a", "z"], ids=["last", "first"])
@pytest.mark.parametrize("shared", ["m/a-0.png", "m/d-00.png"])
def test_one_shared_key_is_enough_wherever_it_lies(tmp_path, source, cache, others, shared):
    dlcache.build(
        write_files(tmp_path / "old", sharded(["m/a", "m/b", "m/c", "m/d"])),
        cache,
        format="classes",
    )
    write_files(source, [shared, *(f"{others}/{n}.png" for n in range(9))])
    assert dlcache.build(source, cache)["samples"] == 10


def test_the_same_folder_with_other_files_is_another_dataset(source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    (source / "a.png").rename(source / "b.png")
    with pytest.raises(dlcache.Error, match="no key in common"):
        dlcache.build(source, cache)


def test_only_the_recorded_source_may_replace_a_cache_whose_keys_are_lost(tmp_path, source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    next(cache.glob("shards/*.annotations")).unlink()
    with pytest.raises(dlcache.Error, match="no readable key in common"):
        dlcache.build(write_files(tmp_path / "other", ["b.png"]), cache)
    dlcache.build(source, cache)
    assert run_json("verify", cache)["ok"]


def test_only_the_recorded_source_may_replace_a_damaged_manifest(tmp_path, source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    rot(cache / "manifest.json", 30)
    with pytest.raises(dlcache.Error, match="its contents cannot be identified"):
        dlcache.build(write_files(tmp_path / "other", ["b.png"]), cache)
    dlcache.build(source, cache)
    assert run_json("verify", cache)["ok"]


def test_staging_does_not_replace_what_was_written_over_the_copy(tmp_path, cache):
    write(cache)
    copy = dlcache.stage(cache, tmp_path / "node")
    write(copy, label=8)
    before = read_files(copy)
    with pytest.raises(dlcache.Error, match=r"only copy.*--overwrite"):
        dlcache.stage(cache, tmp_path / "node", prune=True)
    assert read_files(copy) == before
    dlcache.stage(cache, tmp_path / "node", overwrite=True)
    assert column(copy, "label") == {"a.png": 7}


def test_a_copy_without_a_record_of_its_staging_is_updated(tmp_path, cache):
    write(cache)
    (dlcache.stage(cache, tmp_path / "node") / "dlcache.lock").write_bytes(b"")
    write(cache, "b.png")
    assert column(dlcache.stage(cache, tmp_path / "node"), "label") == {"b.png": 7}


def test_a_writers_cache_over_a_built_copy_without_a_record_is_kept(tmp_path, source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    copy = dlcache.stage(cache, tmp_path / "node")
    (copy / "dlcache.lock").write_bytes(b"")
    write(copy)
    with pytest.raises(dlcache.Error, match="only copy"):
        dlcache.stage(cache, tmp_path / "node", prune=True)
    assert column(copy, "label") == {"a.png": 7}


def test_a_build_replaces_a_writers_cache_that_has_no_samples(source, cache):
    dlcache.Writer(cache, LABELS).close()
    assert dlcache.build(write_files(source, ["a.png"]), cache)["samples"] == 1


def test_a_writer_without_samples_replaces_nothing(source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    before = read_files(cache)
    with (
        pytest.raises(dlcache.Error, match="no samples were added"),
        dlcache.Writer(cache, LABELS, prune=True) as out,
    ):
        out.add_batch({"label": []})
    assert read_files(cache) == before


def test_a_writer_without_samples_may_start_a_cache_and_run_again(cache):
    for _ in range(2):
        dlcache.Writer(cache, LABELS).close()
    assert len(dlcache.Dataset(cache, split=None)) == 0


def test_a_build_names_the_options_that_changed(source, cache):
    first = dlcache.build(write_files(source, ["a.png"]), cache, short_side=8)
    assert first["changed_options"] == {}
    assert dlcache.build(source, cache, short_side=8, jobs=3)["changed_options"] == {}
    notices = run("build", source, cache, "--codec=zstd").stderr
    assert "--codec was raw and is now zstd; --short-side was 8 and is now unset" in notices
    changed = {"codec": {"before": "zstd", "now": "raw"}}
    assert dlcache.build(source, cache, part="0/1")["changed_options"] == changed
    assert dlcache.merge(cache)["changed_options"] == changed
