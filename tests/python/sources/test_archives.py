"""Zips and tars give the cache that their folder gives."""

import gzip
import io
import os
import random
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest
from archiving import KINDS, contents, link, pack, tar_bytes
from compiling import capped, column, encode, noise, run, run_json, write_files
from labelling import follow, refusal, write
from layouts import LAYOUTS, coco, masks
from PIL import Image
from rebuilding import picture

import dlcache

PHOTOS = {f"{name}/{n}.png": picture(n + len(name)) for name in ("cat", "horse") for n in (1, 2)}


def build(source, cache, **options):
    return dlcache.build(source, cache, quiet=True, **options)


def same_as_folder(tmp_path, archive, files, **options):
    """A cache's id is a digest of its fields, classes, shards and splits."""
    wanted = build(write_files(tmp_path / "folder", files), tmp_path / "wanted", **options)
    found = build(archive, tmp_path / "found", **options)
    return (found["id"], found["metadata"]) == (wanted["id"], wanted["metadata"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("top", ["", "photos/", "./photos/"])
def test_class_folders_are_the_same_in_every_kind_of_archive(tmp_path, kind, top):
    litter = {"__MACOSX/cat/._1.png": b"\0\5", f"{top}cat/.DS_Store": b"\0"}
    files = {top + name: content for name, content in reversed(PHOTOS.items())} | litter
    assert same_as_folder(tmp_path, pack(tmp_path / f"all.{kind}", files), PHOTOS)


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_the_same_in_an_archive(tmp_path, source, layout, kind):
    write(source, layout(unicodedata.normalize("NFD", "사진 é"), "café"))
    archive = pack(tmp_path / f"set.{kind}", contents(source, "set/"))
    options = {"mask_colors": "colors.csv"} if layout is masks else {}
    assert same_as_folder(tmp_path, archive, contents(source), **options)
    assert run_json("verify", tmp_path / "found", "--source")["ok"]


def test_a_top_folder_that_is_a_split_stays_one(tmp_path):
    files = {f"val/{name}": content for name, content in PHOTOS.items()}
    assert same_as_folder(tmp_path, pack(tmp_path / "all.zip", files), files)


@pytest.mark.parametrize("outer", [None, "tar", "tar.gz", "zip", "stored.zip"])
def test_a_tar_for_each_class_gives_the_classes(tmp_path, outer):
    files = {f"n0{144 + n // 2}/n0{144 + n // 2}_{n}.JPEG": picture(n) for n in range(6)}
    tars = {
        f"{name}.tar": tar_bytes({key[6:]: files[key] for key in files if key.startswith(name)})
        for name in ("n0146", "n0144", "n0145")
    }
    source = pack(tmp_path / f"all.{outer}", tars) if outer else write_files(tmp_path / "all", tars)
    assert same_as_folder(tmp_path, source, files)


def test_archives_that_are_pieces_of_one_tree_are_joined(tmp_path, source):
    for number in (1, 2):
        own = {name: PHOTOS[name] for name in PHOTOS if name.endswith(f"{number}.png")}
        pack(source / f"part{number}.tar", own | {"README": b"Photos"})
    assert same_as_folder(tmp_path, source, PHOTOS)


def test_an_archive_for_each_split_gives_the_splits(tmp_path, source):
    pack(source / "train.zip", PHOTOS)
    pack(source / "val.tar", {f"val/{name}": content for name, content in PHOTOS.items()})
    files = {f"{split}/{name}": PHOTOS[name] for split in ("train", "val") for name in PHOTOS}
    assert same_as_folder(tmp_path, source, files)


def test_labels_may_lie_outside_the_archive_of_images(tmp_path, source, cache):
    write(source, coco("a", "cat"))
    archive = pack(tmp_path / "photos.zip", contents(source / "images", "photos/"))
    wanted = build(source, tmp_path / "wanted")
    (source / "images/a.png").unlink()
    build(source / "train.json", cache, images=archive)
    for field in ("image", "boxes"):
        (found,), (same,) = column(cache, field).values(), column(wanted["path"], field).values()
        assert np.array_equal(found, same)
    assert run_json("verify", cache, "--source")["ok"]


def test_a_source_may_be_a_folder_within_an_archive(tmp_path):
    files = {f"{name}/{key}": PHOTOS[key] for name in ("pets", "others") for key in PHOTOS}
    assert same_as_folder(tmp_path, pack(tmp_path / "all.zip", files) / "pets", PHOTOS)


def test_an_archive_beside_its_unpacked_files_is_passed_over(source, cache):
    pack(write_files(source, PHOTOS) / "backup.zip", PHOTOS)
    assert "ignoring 1 archive" in run("build", source, cache).stderr
    assert len(dlcache.Dataset(cache)) == 4


def test_numbered_tars_of_images_alone_are_not_taken_for_classes(source, cache):
    for number in range(2):
        pack(source / f"{number:05}.tar", {f"{number}.png": picture(number)})
    assert "could be either classes or WebDataset shards" in refusal(source, cache)
    follow(source, cache)
    assert list(dlcache.Dataset(cache).fields) == ["image", "original_size"]


def test_two_archives_with_one_name_for_different_files_are_refused(source, cache):
    for name in ("a.zip", "b.zip"):
        pack(source / name, PHOTOS)
    assert "another file has the same name" in refusal(source, cache)


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_long_names_and_bytes_that_are_not_utf8_stay_as_they_are(tmp_path, format):
    files = {f"cat/{'x' * 200}.png": picture(1), os.fsdecode(b"caf\xe9/\xff.png"): picture(2)}
    (tmp_path / "all.tar").write_bytes(tar_bytes(files, format=format))
    assert same_as_folder(tmp_path, tmp_path / "all.tar", files)


def test_a_zip_from_windows_has_code_page_437_and_backslashes(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for number, name in enumerate(["caf#\\1.png", "dog\\2.png"]):
            info = zipfile.ZipInfo(name)
            info.create_system = 0
            archive.writestr(info, picture(number))
    content = (tmp_path / "all.zip").read_bytes()
    (tmp_path / "all.zip").write_bytes(content.replace(b"caf#", "café".encode("cp437")))
    files = {"café/1.png": picture(0), "dog/2.png": picture(1)}
    assert same_as_folder(tmp_path, tmp_path / "all.zip", files)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_a_streamed_zip64_is_read(tmp_path, monkeypatch, method):
    class Pipe(io.BytesIO):
        def seek(self, *arguments):
            raise OSError

    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with zipfile.ZipFile(out := Pipe(), "w", method) as archive:
        for name, content in PHOTOS.items():
            archive.writestr(name, content)
    (tmp_path / "all.zip").write_bytes(out.getvalue())
    assert same_as_folder(tmp_path, tmp_path / "all.zip", PHOTOS)


@pytest.mark.parametrize("kind", ["zip", "stored.zip", "tar"])
def test_a_member_too_large_to_hold_is_read_in_pieces(tmp_path, kind):
    pixels = np.random.default_rng(0).integers(0, 4, (2500, 2400, 3), np.uint8)
    files = {"scene.tif": encode(Image.fromarray(pixels), "TIFF")}
    assert same_as_folder(tmp_path, pack(tmp_path / f"all.{kind}", files), files)


def test_links_lead_only_to_other_members(tmp_path, cache):
    outside = write_files(tmp_path, ["secret.png"]) / "secret.png"
    files = PHOTOS | {
        "cat/hard.png": link("horse/1.png", tarfile.LNKTYPE),
        "cat/soft.png": link("../horse/2.png"),
        "cat/loop": link(".."),
        "pony": link("horse"),
        "cat/out.png": link(str(outside)),
        "cat/up.png": link("../../secret.png"),
    }
    report = build(pack(tmp_path / "all.tar", files), cache, on_error="skip")
    assert [file["key"] for file in report["build"]["skipped"]] == ["cat/out.png", "cat/up.png"]
    images = column(cache)
    for one, other in [("cat/hard", "horse/1"), ("cat/soft", "horse/2"), ("pony/1", "horse/1")]:
        assert np.array_equal(images[f"{one}.png"], images[f"{other}.png"])


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_nothing_is_written_by_a_members_name(tmp_path, cache, kind):
    files = {"../../cat/1.png": picture(1), "/dog/2.png": picture(2)}
    archive = pack(tmp_path / f"a/b/all.{kind}", files)
    before = set(tmp_path.rglob("*"))
    build(archive, cache)
    assert list(column(cache)) == ["cat/1.png", "dog/2.png"]
    assert set(tmp_path.rglob("*")) - {cache, *cache.rglob("*")} == before
    clashing = pack(tmp_path / f"clash.{kind}", files | {"cat/1.png": picture(3)})
    assert "another file has the same name" in refusal(clashing, cache)


def test_a_later_member_replaces_an_earlier_one_and_joined_tars_are_one(tmp_path):
    first = tar_bytes(PHOTOS | {"cat/1.png": picture(99)})
    (tmp_path / "all.tar").write_bytes(first + tar_bytes({"cat/1.png": PHOTOS["cat/1.png"]}))
    assert same_as_folder(tmp_path, tmp_path / "all.tar", PHOTOS)


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst"])
def test_an_archive_that_is_cut_anywhere_is_an_error_even_when_skipping(tmp_path, cache, kind):
    archive = pack(tmp_path / f"all.{kind}", PHOTOS)
    content = archive.read_bytes()
    end = -(-len(content.rstrip(b"\0")) // 512) * 512 + 1 if kind == "tar" else len(content)
    for length in [*range(0, end, 256), end - 1]:
        archive.write_bytes(content[:length])
        result = run("build", archive, cache, "--on-error", "skip")
        assert (result.returncode, cache.exists()) == (1, False), length
        assert "truncated" in result.stderr or length == 0


def test_a_download_whose_end_was_never_written_is_an_error(tmp_path, cache):
    (tmp_path / "all.tar").write_bytes(tar_bytes(PHOTOS)[:3072] + bytes(8 << 20))
    assert "long run of zeros" in refusal(tmp_path / "all.tar", cache)


def test_a_cut_tar_within_a_whole_one_is_an_error(tmp_path, cache):
    tars = {
        "cat.tar": tar_bytes({"1.png": picture(1)}),
        "dog.tar": tar_bytes({"2.png": picture(2)}),
    }
    tars["dog.tar"] = tars["dog.tar"][:1024]
    assert "dog.tar" in refusal(pack(tmp_path / "all.tar", tars), cache, on_error="skip")


def test_checksums_are_compared(tmp_path, cache):
    files = {"a.bmp": encode(noise(), "BMP"), "b.bmp": encode(noise(seed=1), "BMP")}
    pixels = files["a.bmp"][-40:]
    archive = pack(tmp_path / "all.stored.zip", files)
    archive.write_bytes(archive.read_bytes().replace(pixels, pixels[::-1]))
    assert "checksum" in refusal(archive, cache)
    assert build(archive, cache, on_error="skip")["samples"] == 1
    packed = gzip.compress(tar_bytes(files), 0)
    (tmp_path / "all.tgz").write_bytes(packed.replace(pixels, pixels[::-1]))
    assert "damaged" in refusal(tmp_path / "all.tgz", cache, on_error="skip")


def test_an_encrypted_zip_is_refused_by_name(tmp_path, cache):
    archive = pack(tmp_path / "all.zip", PHOTOS)
    content = bytearray(archive.read_bytes())
    content[content.index(b"PK\1\2") + 8] |= 1
    archive.write_bytes(content)
    assert "is encrypted" in refusal(archive, cache)


def bomb(kind):
    zeros = gzip.compress(bytes(1 << 24))
    if kind == "zip":
        with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("0.png", bytes(1 << 24))
            archive.filelist *= 10_000  # They all share one stream.
        return out.getvalue()
    if kind == "padding.tar.gz":
        return gzip.compress(tar_bytes(PHOTOS)) + zeros * 40
    header = tarfile.TarInfo("labels.json")
    header.size = 1000 << 24
    single = gzip.compress(header.tobuf()) + zeros * 1000
    return single if kind == "tar.gz" else tar_bytes({"inner.tar.gz": single}, "gz")


@pytest.mark.parametrize("kind", ["zip", "tar.gz", "padding.tar.gz", "nested.tar.gz"])
def test_an_archive_that_expands_too_far_is_refused_in_little_memory(tmp_path, cache, kind):
    (tmp_path / f"bomb.{kind}").write_bytes(bomb(kind))
    result = capped("build", tmp_path / f"bomb.{kind}", cache)
    assert (result.returncode, "expands to more than" in result.stderr) == (1, True), result.stderr


def test_links_that_multiply_and_deep_nesting_are_refused(tmp_path, cache):
    files = {"0/a.png": picture(0)}
    files |= {f"{n}/{side}": link(f"../{n - 1}") for n in range(1, 40) for side in "lr"}
    assert "multiply" in refusal(pack(tmp_path / "links.tar", files), cache)
    assert "exceeds the limit" in refusal(
        pack(tmp_path / "deep.tar", {"a/" * 70 + "b.png": b""}), cache
    )
    nested = {"b.tar": tar_bytes({"c.tar": tar_bytes(PHOTOS)})}
    assert "contains further archives" in refusal(pack(tmp_path / "a.tar", nested), cache)


@pytest.mark.parametrize("kind", ["tar.gz", "tar.zst"])
def test_a_shuffled_compressed_tar_beyond_what_memory_holds_is_the_same(tmp_path, kind):
    rng = np.random.default_rng(0)
    tiles = [rng.integers(0, 256, (16, 1024, 3), np.uint8) for _ in range(260)]
    files = {
        f"{number:03}.bmp": encode(Image.fromarray(np.tile(tile[:, :256], (21, 4, 1))), "BMP")
        for number, tile in enumerate(tiles)
    }
    shuffled = dict(random.Random(0).sample(list(files.items()), len(files)))
    archive = pack(tmp_path / f"all.{kind}", shuffled)
    assert same_as_folder(tmp_path, archive, files, size="64x64")


def test_only_what_has_changed_in_an_archive_is_decoded_again(tmp_path, cache):
    archive = pack(tmp_path / "all.zip", PHOTOS)
    build(archive, cache)
    assert build(archive, cache)["work"]["images_decoded"] == 0
    before = archive.stat()
    pack(archive, PHOTOS | {"cat/1.png": picture(77)})
    os.utime(archive, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run_json("verify", cache, "--source", status=1)["source"]["changed"] == 1
    assert build(archive, cache)["work"]["images_decoded"] == 1


@pytest.mark.parametrize("hole", [slice(20480, 61440), slice(61440, None), slice(61000, None)])
def test_a_range_of_a_tar_that_was_never_written_is_an_error(tmp_path, cache, hole):
    files = {f"{n:03}.png": picture(n) for n in range(100)}
    content = bytearray(tar_bytes(files, format=tarfile.GNU_FORMAT))
    content[hole] = bytes(len(content[hole]))
    (tmp_path / "all.tar").write_bytes(content)
    assert "long run of zeros" in refusal(tmp_path / "all.tar", cache, on_error="skip")


def test_images_named_like_a_licence_never_replace_each_other(source, cache):
    for name in ("a.tar", "b.tar"):
        pack(source / name, {"car/license_plate.png": picture(len(name))})
    assert "another file has the same name" in refusal(source, cache)


def test_a_cover_picture_and_a_split_in_pieces_leave_the_classes_as_they_are(source, cache):
    for number in (1, 2):
        own = {name: PHOTOS[name] for name in PHOTOS if name.endswith(f"{number}.png")}
        pack(source / f"train_part{number}.tar", own | {f"cover{number}.png": picture(0)})
    pack(source / "val.tar", PHOTOS)
    report = build(source, cache)
    assert (report["classes"], report["splits"]) == (["cat", "horse"], {"train": 4, "val": 4})


def test_files_of_many_samples_that_are_not_read_are_mentioned(tmp_path, source, cache):
    outer = pack(tmp_path / "all.zip", PHOTOS | {"more.tar": tar_bytes(PHOTOS), "a.mp4": b""})
    assert "ignoring 2 archive" in run("build", outer, cache).stderr
    pack(write_files(source, {"scene.tif": encode(noise(), "TIFF")}) / "shapes.zip", PHOTOS)
    assert build(source, cache, overwrite=True)["samples"] == 1


def test_a_version_in_its_name_or_one_cls_file_makes_no_archive_a_webdataset(tmp_path, cache):
    files = PHOTOS | {"paper.cls": b"\\NeedsTeXFormat"}
    assert same_as_folder(tmp_path, pack(tmp_path / "pets_v1.zip", files), files)
    captions = PHOTOS | {name[:-3] + "txt": b"a pet" for name in PHOTOS}
    assert "--format classes" in refusal(pack(tmp_path / "pets_v1.zip", captions), cache)


def test_links_may_lead_to_hidden_members_and_through_other_links(tmp_path):
    files = {f".store/{n}": content for n, content in enumerate(PHOTOS.values())}
    files |= {
        "all/cat/1.png": link(".store/0", tarfile.LNKTYPE),
        "all/cat/2.png": link("../../.store/1"),
    }
    files |= {
        "a": link("all"),
        "all/horse": link("../z"),
        "z/1.png": link("../.store/2"),
        "z/2.png": link("../.store/3"),
    }
    assert same_as_folder(tmp_path, pack(tmp_path / "all.tar", files) / "a", PHOTOS)
