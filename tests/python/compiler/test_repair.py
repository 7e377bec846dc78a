"""A damaged ledger costs time, a damaged shard is mended, and pruning takes only its own."""

import json
import os
import random
import shutil
import struct

import pytest
from compiling import key_that_ends_a_shard, read_files, run, write_files
from rebuilding import class_folders, fresh, picture, published, rebuild, rot, shimmed, succeed

import dlcache


def first_shard(cache, kind):
    name = json.loads((cache / "manifest.json").read_text())["shards"][0][kind]["checksum"]
    return cache / f"shards/{name}.{kind}"


def test_a_missing_or_damaged_ledger_costs_only_time(source, cache):
    succeed("build", class_folders(source), cache)
    (ledger,) = cache.glob("ledger/*")
    sound = ledger.read_bytes()
    expected = fresh(write_files(source, {"cat/a-0.png": picture(99)}))
    rng = random.Random(0)
    used = [at for at in range(len(sound)) if any(sound[at : at + 4])]
    versions = [None, b"", rng.randbytes(len(sound)), *(sound[:n] for n in (100, 8192, 12300))]
    # A root without entries, and zeros after it, which LMDB's cursor never leaves.
    header = max((128, 4096 + 128), key=lambda at: struct.unpack_from("<3Q", sound, at)[2])
    root = struct.unpack_from("<Q", sound, header)[0]
    endless = bytearray(sound[: root * 4096 + 12].ljust((root + 65) * 4096, b"\0"))
    struct.pack_into("<Q", endless, header + 8, root + 64)
    versions.append(endless)
    for _ in range(30):
        content = bytearray(sound)
        # Half of them in the headers of LMDB's pages, which it trusts.
        for at in rng.sample(rng.choice([used, [at for at in used if at % 4096 < 160]]), 4):
            content[at] = rng.randrange(256)
        versions.append(content)
    decoded = set()
    for content in versions:
        shutil.rmtree(cache / "ledger")
        (cache / "manifest.json").unlink()
        if content is not None:
            write_files(cache / "ledger", {ledger.name: content})
        decoded.add(succeed("build", source, cache)["work"]["images_decoded"])
        assert published(cache) == expected
    assert (min(decoded), max(decoded)) == (1, 12)


def test_a_missing_ledger_needs_no_room_for_a_second_cache(source, cache):
    tight = {"free_bytes": succeed("build", class_folders(source), cache)["bytes"] // 3}
    assert (
        "Free some space" in run("build", source, cache, "--tile=64", env=shimmed(**tight)).stderr
    )
    shutil.rmtree(cache / "ledger")
    assert succeed("build", source, cache, **tight)["work"]["bytes_written"] == 0


def test_the_ledger_is_not_trusted_over_the_shards(tmp_path, source, cache):
    succeed("build", class_folders(source), cache)
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}) as out:
        out.add({"label": 0})
    assert rebuild(source, cache, "--overwrite")[0]["images_decoded"] == 0
    next(cache.glob("shards/*.pixels")).unlink()
    assert rebuild(source, cache)[0]["images_decoded"] == 3
    other = tmp_path / "other"
    succeed("build", write_files(tmp_path / "one", ["a.png"]), other)
    shutil.copytree(cache / "ledger", other / "ledger", dirs_exist_ok=True)
    assert rebuild(source, other, "--overwrite")[0]["images_decoded"] == 12


def test_staging_and_readers_need_no_ledger(tmp_path, source, cache):
    dlcache.build(class_folders(source), cache)
    assert len(list(cache.glob("ledger/*"))) == 1
    copy = dlcache.stage(cache, tmp_path / "node")
    assert sorted(os.listdir(copy)) == ["dlcache.lock", "manifest.json", "shards"]
    assert len(dlcache.Dataset(copy)) == 12


@pytest.mark.parametrize("ledger", ["kept", "copied", "missing"])
@pytest.mark.parametrize(
    ("kind", "at", "lost"),
    [("pixels", 100, 1), ("pixels", 420, 0), ("pixels", -20, 3), ("annotations", 64, 0)],
    ids=["chunk", "padding", "index", "labels"],
)
def test_the_next_build_repairs_what_verify_found(tmp_path, source, cache, ledger, kind, at, lost):
    succeed("build", class_folders(source), cache)
    sound = read_files(cache)
    rot(first_shard(cache, kind), at)
    if ledger != "kept":
        cache = shutil.copytree(cache, tmp_path / "copy")
    if ledger == "missing":
        shutil.rmtree(cache / "ledger")
    result = run("verify", cache)
    assert (result.returncode, "To repair it, run" in result.stdout) == (1, True)
    assert lost != 1 or '"cat/a-0.png"' in result.stdout
    work = succeed("build", source, cache)["work"]
    assert (work["images_decoded"], work["unchanged"]) == (
        12 if ledger == "missing" else lost,
        False,
    )
    assert read_files(cache) == sound


@pytest.mark.parametrize("at", [100, -20], ids=["chunk", "index"])
def test_damage_that_nobody_has_found_is_not_copied(source, cache, at):
    succeed("build", class_folders(source), cache)
    rot(first_shard(cache, "pixels"), at)
    work = rebuild(write_files(source, {"cat/a-000.png": picture(99)}), cache)[0]
    assert work["images_decoded"] <= 4


def test_staging_repairs_what_verify_found_in_the_copy(tmp_path, source, cache):
    dlcache.build(class_folders(source), cache)
    copy = dlcache.stage(cache, tmp_path / "node")
    rot(first_shard(copy, "pixels"), 100)
    assert run("verify", copy).returncode == 1
    dlcache.stage(cache, tmp_path / "node")
    assert read_files(copy / "shards") == read_files(cache / "shards")


def test_the_next_build_repairs_what_staging_found(tmp_path, source, cache):
    succeed("build", class_folders(source), cache)
    rot(first_shard(cache, "pixels"), 100)
    assert "To repair it, run" in run("stage", cache, tmp_path / "node").stderr
    assert rebuild(source, cache)[0]["images_decoded"] == 1


def test_the_next_build_of_a_part_repairs_what_the_merge_found(source, cache):
    succeed("build", class_folders(source), cache, "--part=0/1")
    rot(first_shard(cache / "parts/0-of-1", "pixels"), 100)
    assert "--part 0/1" in run("merge", cache).stderr
    assert succeed("build", source, cache, "--part=0/1")["work"]["images_decoded"] == 1
    succeed("merge", cache)


def test_a_reader_that_finds_damage_says_to_verify_first(source, cache):
    succeed("build", class_folders(source), cache)
    rot(first_shard(cache, "pixels"), 100)
    with pytest.raises(dlcache.Error, match=f"dlcache verify {cache}$"):
        dlcache.Dataset(cache, verify=True)[0]
    assert "dlcache verify" not in run("verify", cache).stdout
    with pytest.raises(dlcache.Error, match=f"marked.*dlcache build {source} {cache} --format"):
        dlcache.Dataset(cache)


def test_pruning_removes_only_what_dlcache_wrote(tmp_path, source, cache):
    succeed("build", class_folders(source), cache)
    name = "0" * 32
    others = ["notes.txt", "ledger/notes.mdb", "shards/my.unfinished", f"shards/{name}.pixels"]
    write_files(cache, dict.fromkeys([*others, f"shards/{name}.split/a"], b"mine, and precious"))
    kept = shutil.copy(first_shard(cache, "annotations"), tmp_path)
    (cache / f"shards/{name}.annotations").symlink_to(kept)
    (source / key_that_ends_a_shard("cat/a")).unlink()
    before = {path for path in cache.rglob("*") if path.suffix != ".mdb" or path.stem == "notes"}
    report = succeed("build", source, cache, "--prune")
    removed = sorted(path.suffix for path in before - set(cache.rglob("*")))
    assert removed == [".annotations"] * 2 + [".pixels"] * 2
    assert report["pruned_bytes"] > 0
    assert succeed("verify", cache)["ok"]
