"""A rebuild gives the bytes of a first build, and does only the work that the change needs."""

import json
import random
import shutil
import subprocess
import time

import numpy as np
import pytest
import tifffile
from compiling import (
    column,
    encode,
    noise,
    run,
    write_files,
    write_links,
)
from labelling import write
from rebuilding import (
    SHIM,
    class_folders,
    fresh,
    identities,
    logged,
    mask,
    masked,
    overwrite,
    picture,
    published,
    rebuild,
    sharded,
    shimmed,
    succeed,
    yolo,
)

import dlcache
from dlcache._command import EXECUTABLE


def frames(source):
    return write_files(source, {f"{v}/{n}.png": picture(n) for v in "bc" for n in range(4)})


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (class_folders, ["--format", "classes"]),
        (yolo, ["--format", "yolo", "--codec", "jpeg"]),
        (masked, ["--format", "masks", "--codec", "zstd"]),
        (frames, ["--format", "frames", "--size", "8x8"]),
    ],
)
def test_an_unchanged_source_has_no_image_opened_and_nothing_written(source, cache, make, options):
    first = succeed("build", make(source), cache, *options)
    assert first["work"]["images_decoded"] == first["samples"]
    before = identities(cache, "**/*.*")
    report, calls = logged("build", source, cache, *options, fault_path="/", fault_reads=1)
    assert (report["id"], report["work"]["unchanged"]) == (first["id"], True)
    assert report["work"]["images_reused"] == first["samples"]
    # A few images and masks are looked at to pair them, even with a format.
    opened = [path for call, path in calls if call == "decode" or path.endswith(".png")]
    assert make is masked or not opened
    assert report["work"]["masks_decoded"] == 0
    assert identities(cache, "**/*.*") == before


def test_recognising_an_unchanged_source_opens_only_a_few_of_its_images(source, cache):
    names = [f"{name}/{number}.png" for name in ("cat", "dog") for number in range(200)]
    succeed("build", write_files(source, names), cache)
    report, calls = logged("build", source, cache, fault_path=source, fault_reads=1)
    assert report["work"]["unchanged"]
    assert len({path for _, path in calls if path.endswith(".png")}) <= 40


def test_files_that_were_only_touched_or_moved_are_not_decoded(tmp_path, source, cache):
    dlcache.build(masked(source), cache)
    assert dlcache.build(source, cache)["work"]["unchanged"]
    copy = shutil.copytree(source, tmp_path / "copy")
    work, written = rebuild(copy, cache)
    assert (work["images_decoded"], work["masks_decoded"], written) == (0, 0, [])


@pytest.mark.parametrize("codec", ["raw", "packed", "zstd", "jpeg"])
def test_one_added_image_is_the_only_one_decoded_and_rewrites_one_shard(source, cache, codec):
    assert succeed("build", class_folders(source), cache, "--codec", codec)["shards"] == 4
    before = identities(cache)
    write_files(source, {"cat/b-000.png": picture(99)})
    options = ["--format=classes", "--codec", codec]
    report, calls = logged("build", source, cache, *options, fault_path=cache / "shards")
    assert [call for call, _ in calls].count("decode") == report["work"]["images_decoded"] == 1
    assert len({path for call, path in calls if call == "write"}) == 3  # With the manifest.
    new = [cache / "shards" / name for name, *_ in identities(cache) - before]
    assert sorted(path.suffix for path in new) == [".annotations", ".pixels"]
    assert report["work"]["bytes_written"] == sum(path.stat().st_size for path in new)
    assert published(cache) == fresh(source, "--codec", codec)


def test_label_class_name_and_split_edits_rewrite_no_pixels(source, cache):
    succeed("build", yolo(source), cache)
    edits = [
        ("labels/b-0.txt", b"0 0.5", b"1 0.5", ["annotations"]),
        ("labels/a-00.txt", b"0.4\n", b"0.3\n", ["annotations"]),
        ("data.yaml", b"cat", b"cow", []),
        ("val.txt", b"a-0", b"b-0", []),
    ]
    for name, old, new, expected in edits:
        overwrite(source / name, (source / name).read_bytes().replace(old, new))
        work, written = rebuild(source, cache)
        assert (work["images_decoded"], work["unchanged"], written) == (0, False, expected)


def test_an_edit_of_a_coco_file_is_noticed(source, cache):
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 200, "height": 100}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 30]}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    succeed("build", write(source, {"a.png": None, "labels.json": coco}), cache)
    overwrite(source / "labels.json", json.dumps(coco).replace("30]", "40]").encode())
    assert rebuild(source, cache)[1] == ["annotations"]
    assert column(cache, "boxes")["a.png"].tolist() == [[10, 10, 30, 50]]


def test_an_image_and_its_mask_are_reused_apart(source, cache):
    succeed("build", masked(source), cache)
    work, written = rebuild(write_files(source, {"masks/b-0.png": mask(77)}), cache)
    assert (work["images_decoded"], work["masks_decoded"], written) == (0, 1, ["annotations"])
    work, written = rebuild(write_files(source, {"images/a-0.png": picture(77)}), cache)
    assert (work["images_decoded"], work["masks_decoded"], written) == (1, 0, ["pixels"])
    write_files(source, {"images/a-0.png": encode(noise(20, 20))})
    assert "its mask" in run("build", source, cache).stderr


def test_an_edit_of_the_colour_table_compiles_the_masks_again(tmp_path, source, cache):
    colours = encode(noise().point(lambda level: 255 * (level > 99)).getchannel(0).convert("RGB"))
    write_files(source, {"images/a.png": picture(0), "masks/a.png": colours})
    table = write(tmp_path, {"t.csv": "name,r,g,b\na,0,0,0\nb,255,255,255\n"}) / "t.csv"
    succeed("build", source, cache, "--mask-colors", table)
    before = column(cache, "mask")["images/a.png"]
    overwrite(table, b"name,r,g,b\na,255,255,255\nb,0,0,0\n")
    assert rebuild(source, cache, "--mask-colors", table)[0]["images_decoded"] == 0
    assert np.array_equal(column(cache, "mask")["images/a.png"], 1 - before)


def test_every_option_that_decides_pixels_compiles_them_again(source, cache):
    write_files(source, ["2/a.png", "10/b.png"])
    options = []
    succeed("build", source, cache)
    for option in ["--size=9x9", "--interpolation=bicubic", "--channels=gray", "--tile=16"]:
        options.append(option)
        assert rebuild(source, cache, *options)[0]["images_decoded"] == 2
    for option in ["--codec=jpeg", "--quality=50", "--nodata=3", "--dtype=uint8"]:
        options.append(option)
        assert rebuild(source, cache, *options)[0]["images_decoded"] == 2
    for option in ["--class-order=numeric", "--on-error=skip", "--format=images"]:
        options.append(option)
        assert rebuild(source, cache, *options)[0]["images_decoded"] == 0
    assert "above the limit" in run("build", source, cache, *options, "--max-pixels=9").stderr


@pytest.mark.parametrize("other", ["program", "library"])
def test_other_software_reuses_nothing(tmp_path, source, cache, other):
    libraries = subprocess.check_output(["ldd", EXECUTABLE], text=True).split()
    library = next(word for word in libraries if "/libjpeg" in word)
    succeed("build", class_folders(source), cache, ld_preload=f"{SHIM} {library}")
    copy = shutil.copy(EXECUTABLE if other == "program" else library, tmp_path)
    command = [copy if other == "program" else EXECUTABLE, "build", source, cache, "--json"]
    preloaded = f"{SHIM} {library if other == 'program' else copy}"
    for appended, decoded in [(b"", 0), (b"\0", 12)]:
        with open(copy, "ab") as file:
            file.write(appended)
        output = subprocess.check_output(command, env=shimmed(ld_preload=preloaded))
        assert json.loads(output)["work"]["images_decoded"] == decoded


@pytest.mark.parametrize("how", ["time put back", "same tick", "swapped", "link"])
def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(source, cache, how):
    one, other = (encode(noise(seed=seed), "BMP") for seed in (1, 2))
    write_files(source, {"a/x.bmp": one, ".b/x.bmp": other})
    (source / "c").symlink_to("a")
    now = int(time.time())
    # On such a filesystem, even the time of a file's last change stays as it is.
    clock = {} if how == "time put back" else {"file_times": now}
    succeed("build", source, cache, **clock, now=now + (1 if how == "same tick" else 60))
    if how == "swapped":
        (source / "a").rename(source / ".a")
        (source / ".b").rename(source / "a")
    elif how == "link":
        (source / "c").unlink()
        (source / "c").symlink_to(".b")
    else:
        overwrite(source / "a/x.bmp", other)
    succeed("build", source, cache, **clock)
    assert np.array_equal(column(cache)["c/x.bmp"], noise(seed=2))


def test_a_relative_path_is_not_taken_for_the_same_one_in_another_folder(
    source, cache, monkeypatch
):
    one, other = (encode(noise(seed=seed), "BMP") for seed in (1, 2))
    monkeypatch.chdir(write_files(source, {"x.bmp": one}))
    succeed("build", ".", cache, file_times=1000)
    overwrite(source.rename(source.with_name("next")) / "x.bmp", other)
    succeed("build", ".", cache, file_times=1000)
    assert np.array_equal(column(cache)["x.bmp"], noise(seed=2))


def test_skipped_files_are_tried_again(source, cache):
    write_files(class_folders(source), {"cat/bad.png": b"x"})
    succeed("build", source, cache, "--on-error=skip")
    ledger = identities(cache, "ledger/*")
    assert rebuild(source, cache, "--on-error=skip")[0]["unchanged"]
    assert identities(cache, "ledger/*") == ledger
    assert run("build", source, cache).returncode == 1
    for content, decoded in [(b"", 0), (picture(99), 1), (b"y", 0)]:
        work = rebuild(write_files(source, {"cat/bad.png": content}), cache, "--on-error=skip")[0]
        assert (work["unchanged"], work["images_decoded"]) == (False, decoded)


def test_skipped_files_that_wait_for_memory_do_not_hang_the_rebuild(source, cache):
    # Its header asks for more than one job's budget, and only the oldest image gets that.
    large = encode(noise(8, 8), "JPEG").replace(b"\x08\0\x08\0\x08", b"\x08\x27\x10\x27\x10", 1)
    write_files(source, {"a/0.jpg": b"", "a/1.jpg": large})
    write_links(source / "b", encode(noise(1, 1), "BMP"), 2600)
    arguments = ["build", source, cache, "--on-error=skip", "--jobs=1"]
    succeed(*arguments)
    assert succeed(*arguments)["work"]["unchanged"]


def test_a_build_that_failed_for_a_bad_file_is_not_lost(source, cache):
    write_files(class_folders(source), {"cat/a-000.png": b"x"})
    assert run("build", source, cache).returncode == 1
    assert published(cache) is None
    work, written = rebuild(source, cache, "--on-error=skip")
    assert (work["images_decoded"], written) == (0, [])


def test_a_reused_image_must_still_be_like_the_others(source, cache):
    succeed("build", write_files(source, {"b.png": picture(0)}), cache, "--channels=all")
    write_files(source, {"a.png": encode(noise(mode="L"))})
    assert (
        "must have the same number of channels"
        in run("build", source, cache, "--channels=all").stderr
    )


def test_frames_are_numbered_anew_when_a_gap_opens_or_closes(source, cache):
    options = ["--format=frames", "--on-error=skip"]
    succeed("build", frames(source), cache, *options)
    for files in [{"b/1.png": b""}, {"b/1.png": picture(9)}, {"a/0.png": picture(0)}]:
        assert rebuild(write_files(source, files), cache, *options)[0]["images_decoded"] <= 1
    rebuild(write_files(source, {"c/0.png": encode(noise(5, 5))}), cache, *options)
    assert sorted(column(cache, "video").values()) == [0, 1, 1, 1, 1, 2]


def test_scenes_are_reused(source, cache):
    def scene(name, level):
        # So many bands make it a scene, of which 16 MiB are a sample.
        pixels = np.full((600, 200, 160), level, np.uint8)
        tifffile.imwrite(
            source / name, pixels, photometric="minisblack", planarconfig="separate", compression=8
        )

    write_files(source, {"masks/b.png": mask(0, (160, 200)), "images/.keep": b""})
    scene("images/b.tif", 1)
    succeed("build", source, cache)
    work, written = rebuild(write_files(source, {"masks/b.png": mask(1, (160, 200))}), cache)
    assert (work["images_decoded"], work["masks_decoded"], written) == (0, 1, ["annotations"])
    scene("images/b.tif", 2)
    assert '"images/b.tif": image\n' in run("verify", cache, "--source").stdout
    work, written = rebuild(source, cache)
    assert (work["images_decoded"], work["masks_decoded"], written) == (1, 0, ["pixels"])


def test_any_series_of_changes_gives_the_bytes_of_a_first_build(source, cache):
    rng = random.Random(0)
    pool = sharded([f"{name}/{n}" for name in ("ant", "bee", "cow") for n in "ab"])
    contents = list(pool.values())
    write_files(source, pool)
    for _ in range(12):
        for name in rng.sample(sorted(pool), 3):
            (source / name).unlink(missing_ok=True)
            if content := rng.choice([None, b"x", pool[name], rng.choice(contents)]):
                write_files(source, {name: content})
        rebuild(source, cache, "--on-error=skip", *rng.choice([[], ["--prune"]]))


def test_parts_reuse_the_cache_and_hand_their_ledgers_on(source, cache):
    def in_parts():
        works = [succeed("build", source, cache, f"--part={n}/2")["work"] for n in range(2)]
        succeed("merge", cache)
        assert published(cache) == fresh(source)
        return [work["images_decoded"] for work in works]

    class_folders(source)
    assert in_parts() == [6, 6]
    assert rebuild(source, cache)[0]["unchanged"]
    write_files(source, {"dog/b-0.png": picture(99)})
    assert in_parts() == [0, 1]
    assert rebuild(source, cache)[0]["images_decoded"] == 0


def test_the_merge_notices_annotations_that_were_edited_between_parts(source, cache):
    succeed("build", yolo(source), cache, "--part=0/2")
    overwrite(source / "labels/a-0.txt", b"1 0.5 0.5 0.4 0.4\n")
    succeed("build", source, cache, "--part=1/2")
    assert "edited between the builds of" in run("merge", cache).stderr
    assert succeed("build", source, cache, "--part=0/2")["work"]["images_decoded"] == 0
    succeed("merge", cache)
    assert published(cache) == fresh(source)


def test_the_merge_notices_a_colour_table_that_was_edited_between_parts(tmp_path, source, cache):
    black = encode(noise().point(lambda level: 0))
    write_files(source, {f"{kind}/{n}.png": black for kind in ("images", "masks") for n in "ab"})
    for number, rows in enumerate(["a,0,0,0\nb,9,9,9", "a,9,9,9\nb,0,0,0"]):
        table = write(tmp_path, {"t.csv": f"name,r,g,b\n{rows}\n"}) / "t.csv"
        succeed("build", source, cache, "--mask-colors", table, f"--part={number}/2")
    assert "mask colours" in run("merge", cache).stderr
