"""Hugging Face datasets, in the files that the `datasets` package writes and as its objects."""

import os

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from compiling import column, encode, noise, pillow_pixels, run, run_json, write_files
from labelling import follow, refusal
from PIL import Image
from rebuilding import picture

import dlcache

PHOTOS = [encode(noise(mode=mode, seed=1)) for mode in ("RGB", "L", "P", "RGBA")]
PHOTOS += [encode(noise(), "JPEG", orientation=6)]


def build(source, cache, **options):
    return dlcache.build(source, cache, quiet=True, **options)


def dataset(columns, **features):
    data = datasets.Dataset.from_dict(columns)
    return data.cast(datasets.Features(data.features | features))


def pictures(contents):
    return [{"bytes": content, "path": "a.png"} for content in contents]


@pytest.fixture
def pets():
    columns = {
        "img": pictures(PHOTOS * 8),
        "label": [1, 0, -1, 1] * 10,
        "text": [None, "사진"] * 20,
    }
    return dataset(columns, img=datasets.Image(), label=datasets.ClassLabel(names=["dog", "cat"]))


def assert_equals_pets(data, pets):
    assert data.classes == ["dog", "cat"]
    for found, wanted in zip(data, pets, strict=True):
        assert np.array_equal(found["image"], wanted["img"].convert("RGB"))
        assert (found["label"], found["text"]) == (wanted["label"], wanted["text"] or "")


def write(path, data, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    data.to_parquet(path, **options)
    return path


def test_a_hub_folder_equals_what_datasets_reads(source, cache, pets):
    for number in range(2):
        write(
            source / f"data/train-0000{number}-of-00002.parquet",
            pets.shard(2, number),
            batch_size=7,
        )
    write(source / "data/validation-00000-of-00001-5f0c.parquet", pets.take(3))
    assert build(source, cache)["splits"] == {"train": 40, "val": 3}
    assert_equals_pets(dlcache.Dataset(cache, split="train"), pets)
    assert build(source, cache)["work"]["images_decoded"] == 0
    assert run_json("verify", cache, "--source")["ok"]
    (source / "data/train-00001-of-00002.parquet").unlink()
    assert "only 1 of the 2 files" in refusal(source, cache)
    follow(source, cache.with_name("some"))


def test_a_saved_folder_leaves_out_the_caches_of_map(source, cache, pets):
    datasets.DatasetDict({"train": pets, "test": pets.take(2)}).save_to_disk(
        source, num_shards={"train": 3, "test": 1}
    )
    datasets.load_from_disk(source)["train"].map(lambda row: {"label": 0})
    assert list(source.glob("train/cache-*.arrow"))
    assert build(source, cache)["splits"] == {"train": 40, "test": 2}
    assert_equals_pets(dlcache.Dataset(cache, split="train"), pets)
    file = source / "test/data-00000-of-00001.arrow"
    file.write_bytes(file.read_bytes()[:-8])
    assert "truncated" in refusal(source, cache)


def test_an_object_is_read_in_its_own_order(cache, pets):
    shuffled = pets.shuffle(seed=0).select(range(30))
    assert build(datasets.DatasetDict({"validation": shuffled}), cache)["splits"] == {"val": 30}
    assert_equals_pets(dlcache.Dataset(cache, split="val"), shuffled)


def test_an_objects_transform_is_applied_and_checked(cache, pets):
    def flipped(rows):
        return {
            "image": [image.rotate(np.random.default_rng().integers(90)) for image in rows["img"]]
        }

    with pytest.raises(dlcache.Error, match="one random result"):
        build(pets.with_transform(flipped), cache)
    build(
        pets.with_transform(
            lambda rows: {"image": [image.crop((0, 0, 2, 3)) for image in rows["img"]]}
        ),
        cache,
    )
    assert dlcache.Dataset(cache)[0]["image"].shape == (3, 2, 3)


def test_masks_keep_their_indices(tmp_path, cache):
    values = np.random.default_rng(0).integers(0, 5, (9, 13), np.uint8)
    paletted = Image.fromarray(values)
    paletted.putpalette(list(range(255, 0, -1)))
    columns = {"label": pictures([encode(paletted)]), "pixel_values": pictures([picture(0)])}
    data = dataset(columns, label=datasets.Image(), pixel_values=datasets.Image())
    build(write(tmp_path / "a.parquet", data), cache, size="26x18")
    assert np.array_equal(dlcache.Dataset(cache)[0]["mask"], values.repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize("as_rows", [False, True])
def test_boxes_need_their_format_and_follow_the_resize(tmp_path, cache, as_rows):
    objects = [{"bbox": [[1.0, 2, 4, 3], [10, 0, 5, 9]], "category": [1, 0], "id": [7, 8]}]
    objects += [{"bbox": [], "category": [], "id": []}]
    members = {
        "bbox": datasets.List(datasets.Value("float32"), 4),
        "category": datasets.ClassLabel(names=["a", "b"]),
        "id": datasets.Value("int64"),
    }
    feature = {name: datasets.List(member) for name, member in members.items()}
    if as_rows:
        feature = datasets.List(members)
        objects = [
            [dict(zip(one, row, strict=True)) for row in zip(*one.values(), strict=True)]
            for one in objects
        ]
    data = dataset(
        {"image": pictures(PHOTOS[:2]), "objects": objects}, image=datasets.Image(), objects=feature
    )
    file = write(tmp_path / "a.parquet", data)
    assert "holds boxes, but their format is unknown" in refusal(file, cache)
    report = build(file, cache, box_format="xywh", size="26x9")
    first, second = dlcache.Dataset(cache)
    assert (first["boxes"].tolist(), second["boxes"].shape) == (
        [[2, 2, 10, 5], [20, 0, 26, 9]],
        (0, 4),
    )
    assert (first["categories"].tolist(), first["objects_id"].tolist(), report["classes"]) == (
        [1, 0],
        [7, 8],
        ["a", "b"],
    )
    assert report["build"]["changes"]["boxes_clipped"]["count"] == 1


def test_of_two_labels_the_user_chooses(tmp_path, cache):
    names = {
        "fine": datasets.ClassLabel(names=["a", "b"]),
        "coarse": datasets.ClassLabel(names=["c"]),
    }
    data = dataset(
        {"image": pictures(PHOTOS[:1]), "fine": [1], "coarse": [0]}, image=datasets.Image(), **names
    )
    file = write(tmp_path / "a.parquet", data)
    assert "--label-column fine" in refusal(file, cache)
    report = build(file, cache, label_column="fine")
    assert (report["classes"], report["metadata"]) == (["a", "b"], {"coarse_names": ["c"]})


def test_another_writers_files_take_their_names_and_splits_from_the_card(source, cache):
    card = """---
configs:
- config_name: default
  data_files:
  - split: test
    path: rows/*
dataset_info:
  features:
  - name: label
    dtype:
      class_label:
        names:
          '1': no
          '0': 07
---"""
    write_files(
        source,
        {"README.md": b"\xef\xbb\xbf" + card.replace("\n", "\r\n").encode(), "rows/.keep": b""},
    )
    table = pa.table(
        {
            "jpg": pa.array(PHOTOS, pa.large_binary()),
            "label": [1, 0, None, 0, 0],
            "views": [1, None, 3, 4, 5],
        }
    )
    pq.write_table(
        table,
        source / "rows/a.parquet",
        compression="zstd",
        data_page_version="2.0",
        store_schema=False,
    )
    report = build(source, cache)
    assert (report["classes"], report["splits"]) == (["07", "no"], {"test": 5})
    data = dlcache.Dataset(cache, split="test")
    assert data.column("label").tolist() == [1, 0, -1, 0, 0]
    assert np.array_equal(data.column("views"), [1, np.nan, 3, 4, 5], equal_nan=True)


def test_names_as_labels_are_numbered_over_all_files(source, cache):
    source.mkdir()
    for name, labels in [("train", ["dog", "ant"]), ("test", ["cat", "dog"])]:
        pq.write_table(pa.table({"image": PHOTOS[:2], "label": labels}), source / f"{name}.parquet")
    assert build(source, cache)["classes"] == ["ant", "cat", "dog"]
    assert dlcache.Dataset(cache, split="test").column("label").tolist() == [1, 2]


def test_an_image_may_be_a_path_and_its_change_is_noticed(source, cache):
    write_files(source, {"a.png": picture(0)})
    rows = [{"bytes": None, "path": path} for path in ("a.png", "http://127.0.0.1:9/b.png", None)]
    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    pq.write_table(pa.table({"photo": pa.array(rows, kind)}), source / "a.parquet")
    for seed in (0, 1):
        write_files(source, {"a.png": picture(seed)})
        report = build(source / "a.parquet", cache, image_column="photo", on_error="skip")
        assert np.array_equal(column(cache)["a.parquet/0"], pillow_pixels(picture(seed)))
    assert "does not download images" in report["build"]["skipped"][0]["reason"]
    assert len(report["build"]["skipped"]) == 2


def test_files_that_disagree_or_are_cut_and_several_configurations_are_refused(source, cache, pets):
    first = write(source / "small/train.parquet", pets)
    other = write(
        source / "large/train.parquet",
        pets.cast_column("label", datasets.ClassLabel(names=["cat", "dog"])),
    )
    assert "several configurations" in refusal(source, cache)
    assert "class names for the columns ['label']" in refusal(source / "*/train.parquet", cache)
    other.write_bytes(first.read_bytes()[:-100])
    assert "truncated" in refusal(other, cache, on_error="skip")


def test_parts_start_within_a_file(tmp_path, cache, pets):
    file = write(tmp_path / "a.parquet", pets, batch_size=6)
    for part in range(3):
        build(file, cache, part=(part, 3))
    dlcache.merge(cache, quiet=True)
    assert_equals_pets(dlcache.Dataset(cache), pets)


@pytest.mark.parametrize(
    ("module", "words", "extra"),
    [
        ("pyarrow", "build {}/a.parquet", "parquet"),
        ("av", "build {}/a.mp4", "video"),
        ("fsspec", "stage memory://a", "remote"),
        ("s3fs", "stage s3://a/b", "s3"),
    ],
)
def test_a_missing_extra_gives_one_line_that_says_what_to_install(
    tmp_path, cache, module, words, extra
):
    absent = f"raise ModuleNotFoundError(name={module!r})".encode()
    write_files(tmp_path, {f"{module}.py": absent, "a.parquet": b"", "a.mp4": b""})
    result = run(
        *words.format(tmp_path).split(), cache, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.endswith(
        f"needs {module}. To install it, run: pip install 'dlcache[{extra}]'\n"
    )


def test_a_split_of_any_name_stays_out_of_train(tmp_path, source, cache, pets):
    for name in ("train", "unsupervised"):
        write(source / f"{name}-00000-of-00001.parquet", pets.take(2))
    assert build(source, cache)["splits"] == {"train": 2, "unsupervised": 2}
    pets.save_to_disk(tmp_path / "test")
    assert build(tmp_path / "test", cache, overwrite=True)["splits"] == {"test": 40}


def test_a_streamed_dataset_keeps_its_class_names(cache, pets):
    report = build(pets.to_iterable_dataset(), cache)
    assert (report["classes"], report["samples"]) == (["dog", "cat"], 40)


def test_a_grey_photo_is_no_mask_and_a_large_number_is_not_rounded(tmp_path, cache):
    pq.write_table(
        pa.table({"image": PHOTOS[:2], "hint": [PHOTOS[1]] * 2, "id": [2**60 + 1, None]}),
        tmp_path / "a.parquet",
    )
    build(tmp_path / "a.parquet", cache)
    data = dlcache.Dataset(cache)
    assert (data.fields["hint"].kind, data[0]["id"]) == ("image", str(2**60 + 1))
