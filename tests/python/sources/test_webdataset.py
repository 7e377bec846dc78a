"""WebDataset shards, as the webdataset package, timm and img2dataset write them."""

import gzip
import json
import pickle

import numpy as np
import pytest
import webdataset
from archiving import pack
from compiling import column, encode, noise, pillow_pixels, run_json
from labelling import notices, refusal
from PIL import Image
from rebuilding import mask, picture

import dlcache


def build(source, cache, **options):
    return dlcache.build(source, cache, quiet=True, **options)


def shard(path, numbers, **more):
    """`more` gives a function of the sample's number for each further member."""
    makers = {"png": picture, "cls": lambda number: b"%d" % (number % 3)} | more
    files = {
        f"{n:09}.{suffix}": make(n) for n in numbers for suffix, make in makers.items() if make
    }
    return pack(path, files)


def test_the_fields_equal_what_the_webdataset_package_reads(source, cache):
    source.mkdir()
    with webdataset.ShardWriter(f"{source}/train-%03d.tar", maxcount=3, verbose=0) as out:
        for n in range(7):
            members = {"jpg": noise(seed=n), "cls": n % 3, "txt": f"사진 {n}", "json": {"n": n}}
            out.write({"__key__": f"a.b/{6 - n}", "seg.png": mask(n), "pyd": [n], **members})
    pattern = f"{source}/train-{{000..002}}.tar"
    report = build(pattern, cache)
    assert [(field["name"], field["kind"]) for field in report["fields"]] == [
        ("image", "image"),
        ("label", "label"),
        ("caption", "text"),
        ("json", "text"),
        ("pyd", "bytes"),
        ("mask", "mask"),
        ("original_size", "array"),
    ]
    data = dlcache.Dataset(cache)
    reference = list(webdataset.WebDataset(pattern, shardshuffle=False))
    assert [data.key(i) for i in range(len(data))] == [one["__key__"] for one in reference]
    for found, one in zip(data, reference, strict=True):
        assert np.array_equal(found["image"], pillow_pixels(one["jpg"]))
        assert np.array_equal(found["mask"], pillow_pixels(one["seg.png"], "L")[..., 0])
        assert (found["label"], found["caption"]) == (int(one["cls"]), one["txt"].decode())
        assert (json.loads(found["json"]), found["pyd"]) == (json.loads(one["json"]), one["pyd"])
    for same in (source, source / "train-*.tar", source / "train-00{0,1,2}.tar"):
        assert build(same, cache)["id"] == report["id"]
    assert run_json("verify", cache, "--source")["ok"]


def test_a_pickle_is_never_loaded(tmp_path, cache):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    build(shard(tmp_path / "a.tar", [0], pkl=lambda n: pickle.dumps(Trap())), cache)
    assert dlcache.Dataset(cache)[0]["pkl"] == pickle.dumps(Trap())
    assert not (tmp_path / "sprung").exists()


def test_img2dataset_shards_are_read_beside_their_tables(source, cache):
    for number in range(2):
        meta = {"json": lambda n: json.dumps({"kind": "ab"[n % 2]}).encode(), "cls": None}
        shard(
            source / f"{number:05}.tar",
            [2 * number, 2 * number + 1],
            txt=lambda n: b"a cat",
            **meta,
        )
        (source / f"{number:05}.parquet").write_bytes(b"PAR1")
        (source / f"{number:05}_stats.json").write_text('{"count": 2}')
    build(source, cache)
    assert list(column(cache, "caption").values()) == ["a cat"] * 4
    assert build(source, cache, label_column="kind")["classes"] == ["a", "b"]
    assert dlcache.Dataset(cache).column("label").tolist() == [0, 1, 0, 1]


def test_timm_lists_the_splits_their_lengths_and_other_labels(source, cache):
    shard(source / "x-0000.tar", range(3))
    shard(source / "y-0000.tar", range(3), json=lambda n: b'{"real": %d}' % (9 - 5 * n))
    splits = {
        "train": {"filenames": ["x-0000.tar"], "shard_lengths": [3]},
        "validation": {"filenames": "y-{0000..0000}.tar", "alt_label": "real"},
    }
    (source / "_info.json").write_text(json.dumps({"splits": splits}))
    assert build(source, cache)["splits"] == {"train": 3, "val": 2}
    assert dlcache.Dataset(cache, split="val").column("label").tolist() == [9, 4]
    shard(source / "x-0000.tar", range(2))
    assert "has 2 samples" in refusal(source, cache)
    (source / "x-0000.tar").unlink()
    assert "which is missing" in refusal(source, cache)


@pytest.mark.parametrize("text", ["", '{"splits": {"train": {"file'])
def test_a_list_of_splits_that_is_cut_short_is_refused(source, cache, text):
    shard(source / "x-0000.tar", range(3))
    (source / "_info.json").write_text(text)
    assert "_info.json" in refusal(source, cache)
    (source / "_info.json").write_text('{"author": "another program"}')
    assert build(source, cache)["splits"] == {"train": 3}


def test_names_of_shards_and_folders_give_the_splits(source, cache):
    for name in ("set-train-0.tar", "set-validation-0.tar.gz", "test/0.tar", "extra-0.tar"):
        shard(source / name, [0])
    pack(source / "code.zip", {"train.py": b""})
    assert build(source, cache)["splits"] == {"train": 1, "val": 1, "test": 1, "extra": 1}
    zipped = pack(source.with_suffix(".zip"), {"0.tar": (source / "extra-0.tar").read_bytes()})
    assert "contains WebDataset shards" in refusal(zipped, cache)


def test_members_as_people_pack_them_give_the_clean_result(tmp_path, cache):
    clean = build(shard(tmp_path / "a.tar", [1, 2], txt=lambda n: b"cat"), tmp_path / "clean")
    one, two = "000000001", "000000002"
    files = {f"./{one}.PNG": picture(1), f"./{two}.png": picture(2), f"./._{one}.png": b"\0\5"}
    files |= {
        f"{one}.cls": b"\xef\xbb\xbf1\r\n",
        f"{two}.cls": b" 2.0",
        "README": b"",
        "__a__/b.c": b"",
    }
    files |= {f"{one}.txt.gz": gzip.compress(b"cat\n"), f"{two}.txt": b"\xef\xbb\xbfcat\r\n"}
    assert build(pack(tmp_path / "b.tar", files), cache)["id"] == clean["id"]


def test_bad_samples_are_named_and_can_be_skipped(tmp_path, cache):
    files = {
        "a.png": picture(0),
        "a.cls": b"0",
        "b.cls": b"1",
        "c.png": picture(1),
        "c.cls": b"cat",
    }
    files |= {"d.png": b"<html>", "d.cls": b"1", "e.png": picture(2)}
    archive = pack(tmp_path / "a.tar", files)
    assert '"b": in "a.tar", it has no "image"' in refusal(archive, cache)
    report = build(archive, cache, on_error="skip")
    assert [file["key"] for file in report["build"]["skipped"]] == ["b", "c", "d"]
    assert {key: int(label) for key, label in column(cache, "label").items()} == {"a": 0, "e": -1}
    assert '1 sample has no "label"' in notices(report)


def test_a_missing_or_cut_shard_and_a_repeated_field_are_errors(source, cache):
    for number in (0, 2):
        last = shard(source / f"{number}.tar", [0, 1])
    assert "1.tar" in refusal(source / "{0..999999999}.tar", cache)
    last.write_bytes(last.read_bytes()[:2048])
    assert "truncated" in refusal(source, cache, on_error="skip")
    pack(last, [("a.png", picture(0)), ("a.cls", b"0"), ("a.png", picture(1))])
    assert "twice" in refusal(source, cache)


def test_masks_follow_the_resize_and_other_images_are_fields(tmp_path, cache):
    more = {"jpg": lambda n: encode(noise(), "JPEG"), "png": mask, "clean.png": picture}
    build(shard(tmp_path / "a.tar", [4], **more), cache, size="26x18")
    sample = dlcache.Dataset(cache)[0]
    original = pillow_pixels(mask(4), "L")[..., 0]
    assert np.array_equal(sample["mask"], Image.fromarray(original).resize((26, 18), Image.NEAREST))
    assert sample["clean"].shape == sample["image"].shape == (18, 26, 3)


@pytest.mark.parametrize("codec", ["raw", "packed", "jpeg"])
def test_parts_and_rebuilds_give_the_first_cache(tmp_path, source, cache, codec):
    for number in range(3):
        shard(source / f"{number}.tar", range(4 * number, 4 * number + 4), **{"mask.png": mask})
    first = build(source, cache, codec=codec)
    assert build(source, cache, codec=codec)["work"]["images_decoded"] == 0
    shard(source / "1.tar", range(4, 8), cls=lambda n: b"7", **{"mask.png": mask})
    again = build(source, cache, codec=codec)
    assert (again["work"]["images_decoded"], again["id"] != first["id"]) == (0, True)
    assert again["id"] == build(source, tmp_path / "fresh", codec=codec)["id"]
    for part in range(2):
        build(source, tmp_path / "parts", codec=codec, part=(part, 2))
    dlcache.merge(tmp_path / "parts", quiet=True)
    for one, other in zip(dlcache.Dataset(cache), dlcache.Dataset(tmp_path / "parts"), strict=True):
        assert all(np.array_equal(one[name], other[name]) for name in one)
