"""Depth maps and target images that pair with the images, against Pillow, tifffile and OpenCV."""

import io
import shlex

import cv2
import datasets
import numpy as np
import pytest
import tifffile
import torch
from archiving import pack
from compiling import column, difference, encode, noise, png16, run_json, waves
from labelling import commands, compiled, follow, notices, refusal, samples, write
from masking import saved, shape, tops
from PIL import Image

import dlcache
from dlcache import fields


def depth_of(seed=0, dtype="uint16", size=(48, 64)):
    values = (np.random.default_rng(seed).random(size) * 30_000 + 1000).astype(dtype)
    values[10:20, 10:30] = np.nan if values.dtype.kind == "f" else 0
    return values


def tiff(values, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, values, **options)
    return out.getvalue()


def photo(seed=0, scale=1):
    return encode(noise(16, 12, seed=seed).resize((16 * scale, 12 * scale), Image.BICUBIC))


def pixels(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def nearest(values, width, height):
    return np.asarray(Image.fromarray(values).resize((width, height), Image.NEAREST))


def rooms(count=3, image="rgb/{}.png", depth="depth/{}.png"):
    files = {image.format(n): photo(n, 4) for n in range(count)}
    return files | {depth.format(n): saved(depth_of(n)) for n in range(count)}


def zooms(scale, count=3, image="LR/{}.png", target="HR/{}.png"):
    files = {image.format(n): photo(n) for n in range(count)}
    return files | {target.format(n): photo(n, scale) for n in range(count)}


def follow_last(source, cache):
    """Runs the likeliest command of a refused build."""
    run_json(*shlex.split(commands(refusal(source, cache))[-1])[1:])
    return samples(cache)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, np.atleast_3d(expected), strict=True)


NORMALS = np.dstack([depth_of(n) for n in range(3)])
DEPTH_FILES = {
    "uint16.png": (saved, depth_of()),
    "uint8.png": (saved, depth_of().astype("uint8")),
    "normals.png": (png16, NORMALS),
    "levels.pgm": (lambda v: b"P5 64 48 40000\n" + v.astype(">u2").tobytes(), depth_of()),
    "float.tif": (tiff, depth_of(dtype="float32")),
    "int16.tif": (lambda v: tiff(v, compression="zlib", tile=(16, 16)), -depth_of(dtype="int16")),
    "double.tif": (lambda v: tiff(v.astype("float64")), depth_of(dtype="float32")),
    "inverted.tif": (lambda v: tiff(v, photometric="miniswhite"), depth_of()),
    "bands.tif": (lambda v: tiff(v, photometric="rgb"), NORMALS.astype("float32")),
}


@pytest.mark.parametrize("name", DEPTH_FILES)
def test_a_depth_map_keeps_its_values_whatever_becomes_of_its_image(source, cache, name):
    save, values = DEPTH_FILES[name]
    write(source, {"rgb/a.png": photo(0, 4), "depth/a" + name[-4:]: save(values)})
    found = compiled(source, cache, depth="depth", codec="jpeg", channels="gray", dtype="uint8")[1]
    assert_same(found["rgb/a.png"]["depth"], values)
    assert isinstance(dlcache.Dataset(cache).fields["depth"], fields.Dense)


def test_a_depth_map_is_resized_by_nearest_neighbour(source, cache):
    found = compiled(write(source, rooms()), cache, images="rgb", depth="depth", short_side=16)[1]
    assert found["1.png"]["image"].shape == (16, 21, 3)
    assert_same(found["1.png"]["depth"], nearest(depth_of(1), 21, 16))


def test_a_depth_map_turns_with_its_image(source, cache):
    image = encode(noise(64, 48), orientation=6)
    write(source, {"rgb/a.png": image, "depth/a.png": saved(depth_of())})
    found = compiled(source, cache, depth="depth")[1]
    assert_same(found["rgb/a.png"]["depth"], np.rot90(depth_of(), -1))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (saved(depth_of(size=(24, 32))), 'depth/1.png": it is 32x24, but its image is 64x48'),
        (tiff(np.full((48, 64), 0.1)), "the value 0.1, which float32 cannot represent exactly"),
        (saved(depth_of())[:300], "the PNG is truncated"),
        (None, '"rgb/1.png": it has no depth map, such as'),
    ],
    ids=["size", "inexact", "truncated", "absent"],
)
def test_a_bad_depth_map_is_named_and_can_be_skipped(source, cache, content, words):
    files = rooms() | {"depth/1.png": content}
    write(source, {name: content for name, content in files.items() if content})
    assert words in refusal(source, cache, depth="depth")
    assert list(follow(source, cache, depth="depth")[-1]) == ["rgb/0.png", "rgb/2.png"]


def test_depth_maps_of_two_dtypes_are_refused(source, cache):
    write(source, rooms() | {"depth/2.png": saved(shape())})
    message = refusal(source, cache, depth="depth", on_error="skip")
    assert 'depth/0.png" has 1 channel of uint16' in message
    assert 'depth/2.png" has 1 channel of uint8' in message


def test_the_depth_map_of_a_scene_is_read_in_pieces_and_reused(source, cache):
    rows = np.arange(4200, dtype="uint16")[:, None]
    depth = np.broadcast_to(rows, (4200, 2048))
    scene = np.zeros((4200, 2048, 4), "float32")
    options = {"compression": "zlib", "compressionargs": {"level": 1}, "photometric": "minisblack"}
    files = {"rgb/a.tif": tiff(scene, planarconfig="contig", **options)}
    write(source, files | {"depth/a.tif": tiff(depth, **options)})
    dlcache.build(source, cache, depth="depth", codec="packed", quiet=True)
    assert_same(column(cache, "depth")["rgb/a.tif"], depth)
    (source / "depth/a.tif").rename(source / "depth/a.tiff")
    work = dlcache.build(source, cache, depth="depth", codec="packed", quiet=True)["work"]
    assert (work["paired_reused"], work["bytes_written"]) == (1, 0)


@pytest.mark.parametrize("scale", [1, 2, 3, 8])
def test_a_target_is_the_second_image(source, cache, scale):
    found = compiled(write(source, zooms(scale)), cache, images="LR", targets="HR")[1]
    data = dlcache.Dataset(cache)
    assert list(data.fields) == ["image", "target", "original_size"]
    assert data.metadata["target_scale"] == scale
    for n in range(3):
        assert_same(found[f"{n}.png"]["image"], pixels(photo(n)))
        assert_same(found[f"{n}.png"]["target"], pixels(photo(n, scale)))


@pytest.mark.parametrize("options", [{"short_side": 20}, {"long_side": 25}, {"size": "13x17"}])
def test_a_resized_pair_keeps_its_exact_scale(source, cache, options):
    large = waves(141, 99)
    write(source, {"LR/a.png": encode(waves(47, 33)), "HR/a.png": encode(large)})
    (sample,) = compiled(source, cache, targets="HR", **options)[1].values()
    height, width, _ = sample["image"].shape
    assert width < 47
    expected = cv2.resize(np.asarray(large), (3 * width, 3 * height), interpolation=cv2.INTER_AREA)
    assert difference(sample["target"], expected).max() <= 1


@pytest.mark.parametrize("size", [(33, 24), (32, 36), (24, 32), (8, 6)])
def test_a_target_that_is_no_whole_multiple_is_named(source, cache, size):
    write(source, zooms(2) | {"HR/1.png": encode(noise(*size))})
    message = refusal(source, cache, targets="HR")
    assert f'HR/1.png": it is {size[0]}x{size[1]}, which is not a whole multiple' in message
    assert ("Pass the smaller images as --images" in message) == (size == (8, 6))


def test_a_cache_has_one_scale(source, cache):
    write(source, zooms(2, count=2) | {"HR/1.png": photo(1, 3)})
    message = refusal(source, cache, targets="HR", on_error="skip")
    assert 'HR/0.png" has a scale of 2 relative to its image' in message
    assert 'HR/1.png" has a scale of 3' in message


def test_parts_of_two_scales_are_not_merged(source, cache):
    for part in range(2):
        write(source, zooms(2 + part, count=4))
        dlcache.build(source, cache, targets="HR", part=(part, 2), quiet=True)
    with pytest.raises(dlcache.Error, match="must have the same scale"):
        dlcache.merge(cache, quiet=True)


def test_a_target_that_jpeg_cannot_hold_gets_commands(source, cache):
    write(source, {"LR/a.png": photo(0, 4), "HR/a.png": png16(NORMALS)})
    found = follow(source, cache, targets="HR", codec="jpeg")
    assert [one["LR/a.png"]["target"].dtype for one in found] == ["uint8", "uint16"]


def div2k(*scales):
    files = {}
    for split, numbers in [("train", (1, 2, 3)), ("valid", (801, 802))]:
        for n in numbers:
            files[f"DIV2K_{split}_HR/{n:04}.png"] = photo(n, 4)
            for scale in scales:
                name = f"DIV2K_{split}_LR_bicubic/X{scale}/{n:04}x{scale}.png"
                files[name] = photo(n, 4 // scale)
    return files


def test_the_names_and_splits_of_div2k_are_read(source, cache):
    options = {"images": "DIV2K_*_LR_bicubic/X4/{}x4.png", "targets": "DIV2K_*_HR"}
    compiled(write(source, div2k(2, 4)), cache, **options)
    assert len(samples(cache, "train")) == 3
    sample = samples(cache, "val")["DIV2K_valid_LR_bicubic/X4/0802x4.png"]
    assert_same(sample["target"], pixels(photo(802, 4)))


def test_several_scales_get_a_command_each(source, cache):
    found = follow(write(source, div2k(2, 4)), cache)[1:]
    assert [len(one) for one in found] == [5, 5]
    assert {next(iter(one.values()))["image"].shape[1] for one in found} == {16, 32}


FLAT_DEPTH = {f"depth/{n}.png": saved(shape(9, n).astype("uint16") * 999) for n in range(3)}
PAIRED_SOURCES = {
    "rgb and depth": ("depth", rooms()),
    "flat depth": ("depth", rooms() | FLAT_DEPTH),
    "prefixes": ("depth", rooms(3, "rgb/rgb_{}.png", "depth/sync_depth_{}.png")),
    "splits within": ("depth", rooms(3, "rgb/train/{}.png", "depth/train/{}.png")),
    "endings": ("depth", rooms(3, "{}.png", "{}_depth.png")),
    "LR and HR": ("target", zooms(2)),
    "x4": ("target", zooms(4, 3, "LR/000{}x4.png", "HR/000{}.png")),
    "x4 in one folder": ("target", zooms(4, 3, "000{}x4.png", "000{}.png")),
    "enlarged in one folder": ("target", zooms(2, 3, "cat{}.png", "cat{}_X2.png")),
    "noisy and clean": ("target", zooms(1, 3, "train/noisy/{}.png", "train/clean/{}.png")),
    "input and gt": ("target", zooms(1, 3, "input/{}.png", "gt/{}.png")),
    "bicubic": ("target", zooms(4, 3, "train_sharp_bicubic/X4/0/{}.png", "train_sharp/0/{}.png")),
    "unnamed": ("target", zooms(2, 3, "q/{}.png", "p/{}.png")),
}


@pytest.mark.parametrize("name", PAIRED_SOURCES)
def test_pairs_are_refused_with_the_command_that_reads_them(source, cache, name):
    field, files = PAIRED_SOURCES[name]
    found = follow_last(write(source, files), cache)
    assert len(found) == 3
    paired = list(files.values())[3:]
    for sample, content in zip(found.values(), paired, strict=True):
        assert_same(sample[field], pixels(content))


def test_the_command_covers_every_split(source, cache):
    files = rooms(3, "train/rgb/{}.png", "train/depth/{}.png")
    files |= rooms(2, "val/rgb/{}.png", "val/depth/{}.png") | {"test/rgb/0.png": photo(9, 4)}
    follow_last(write(source, files), cache)
    assert [len(samples(cache, split)) for split in ("train", "val")] == [3, 2]
    report = dlcache.build(source, cache, depth="*/depth/{}", quiet=True)
    assert 'of the split "test", which has no depth maps' in notices(report)


def test_depth_maps_under_other_names_are_no_class_and_pair_by_patterns(source, cache):
    write(
        source,
        rooms(3, "color/day_1_sync_left_000{}_02.png", "depth/day_1_sync_range_000{}_02.png"),
    )
    assert '"depth" seems to contain depth maps for "color"' in refusal(source, cache)
    found = compiled(source, cache, images="color/*left_{}", depth="depth/*range_{}")[1]
    assert_same(found["day_1_sync_left_0002_02.png"]["depth"], depth_of(2))


def test_an_image_and_its_target_may_share_a_folder(source, cache):
    write(source, zooms(4, 3, "000{}x4.png", "000{}.png"))
    found = compiled(source, cache, images="{}x4.png", targets="{}.png")[1]
    assert len(found) == 3
    assert_same(found["0001x4.png"]["target"], pixels(photo(1, 4)))


def test_classes_called_low_and_high_are_classes(source, cache):
    names = [f"{name}/{name}_{n}.png" for name in ("high", "low") for n in range(4)]
    write(source, {name: photo(seed) for seed, name in enumerate(names)})
    assert compiled(source, cache)[0]["classes"] == ["high", "low"]


def test_looks_do_not_choose_among_sets_of_depth_maps(source, cache):
    files = rooms(3, depth="gt/{}_raw.png")
    write(source, files | {f"gt/{n}_flat.png": saved(shape(1, n)) for n in range(3)})
    message = refusal(source, cache, depth="gt")
    assert "unclear which set of depth maps to read" in message
    assert len(commands(message)) == 2


def test_masks_depth_maps_and_targets_go_together(source, cache):
    files = rooms() | {f"seg/{n}.png": saved(shape(1, n)) for n in range(3)}
    write(source, files | {f"big/{n}.png": photo(n, 8) for n in range(3)})
    found = compiled(source, cache, masks="seg", depth="depth", targets="big")[1]
    assert tops(found) == {f"rgb/{n}.png": n for n in range(3)}
    assert_same(found["rgb/2.png"]["depth"], depth_of(2))
    assert_same(found["rgb/2.png"]["target"], pixels(photo(2, 8)))


@pytest.mark.parametrize("name", ["rooms.zip", "rooms.tar"])
def test_pairs_are_read_from_an_archive(tmp_path, cache, name):
    pack(tmp_path / name, rooms() | {f"HR/{n}.png": photo(n, 8) for n in range(3)})
    found = compiled(tmp_path / name, cache, depth="depth", targets="HR")[1]
    assert_same(found["rgb/1.png"]["depth"], depth_of(1))
    assert_same(found["rgb/1.png"]["target"], pixels(photo(1, 8)))


@pytest.mark.parametrize("codec", ["raw", "packed"])
def test_a_rebuild_decodes_only_the_file_that_changed(source, cache, codec):
    def decoded():
        report = dlcache.build(source, cache, depth="depth", targets="HR", codec=codec, quiet=True)
        return report["work"]["images_decoded"], report["work"]["paired_decoded"]

    write(source, rooms() | {f"HR/{n}.png": photo(n, 8) for n in range(3)})
    assert [decoded(), decoded()] == [(3, 6), (0, 0)]
    for name, field, content in [
        ("depth/1.png", "depth", saved(depth_of(7))),
        ("HR/1.png", "target", photo(7, 8)),
    ]:
        write(source, {name: content})
        assert f"'{field}'" in str(run_json("verify", cache, "--source", status=1))
        assert decoded() == (0, 1)
        assert_same(column(cache, field)["rgb/1.png"], pixels(content))
        assert_same(column(cache, "depth")["rgb/2.png"], depth_of(2))
    run_json("verify", cache, "--source")


def test_a_dry_run_counts_the_paired_files(source, cache):
    write(source, rooms() | {f"HR/{n}.png": photo(n, 8) for n in range(3)})
    report = dlcache.build(source, cache, depth="depth", targets="HR", dry_run=True, quiet=True)
    assert report["codecs"]["raw"]["bytes"] == pytest.approx(3 * 48 * 64 * (3 + 2 + 12), rel=0.02)
    assert not cache.exists()


def test_options_that_do_not_go_together_are_refused(source, cache):
    write(source, rooms())
    for options, words in [
        ({"format": "pairs"}, "needs --depth or --targets"),
        ({"format": "classes", "depth": "depth"}, "--depth applies only to --format pairs"),
        ({"depth": "depth", "mask_threshold": 1}, "Pass their location with --masks"),
    ]:
        with pytest.raises(ValueError, match=words):
            dlcache.build(source, cache, quiet=True, **options)


@pytest.mark.parametrize(
    "form",
    [lambda v: v, lambda v: torch.from_numpy(v[None].astype("int32")), Image.fromarray, saved],
    ids=["array", "tensor", "picture", "file"],
)
def test_a_dataset_in_python_has_its_dense_field_resized_with_its_image(cache, form):
    data = [(noise(64, 48, seed=n), form(depth_of(n))) for n in range(2)]
    schema = {"image": fields.Image(), "range": fields.Dense()}
    dlcache.build(data, cache, schema=schema, size="128x16", num_workers=0, quiet=True)
    assert_same(dlcache.Dataset(cache)[1]["range"], nearest(depth_of(1), 128, 16).astype("float32"))


@pytest.mark.parametrize(
    ("count", "order", "option"),
    [(2, 1, {"short_side": 8}), (40, -1, {"long_side": 8}), (3, 1, {"size": "8x8"})],
)
def test_resizing_is_refused_where_records_would_lose_their_scale(cache, count, order, option):
    data = [(noise(16, 12, seed=n), noise(48, 36, seed=n))[::order] for n in range(count)]
    schema = {"one": fields.Image(), "other": fields.Image()}
    with pytest.raises(dlcache.Error, match="pair of images, one 3 times as large"):
        dlcache.build(data, cache, schema=schema, num_workers=0, quiet=True, **option)
    dlcache.build(data, cache, schema=schema, num_workers=0, quiet=True)
    assert_same(dlcache.Dataset(cache)[1]["other"], data[1][1])


def test_records_of_unrelated_images_are_resized_though_some_differ_by_a_whole_scale(cache):
    data = [(noise(16, 12), noise(width, 24)) for width in (32, 32, 30)]
    schema = {"anchor": fields.Image(), "positive": fields.Image()}
    dlcache.build(data, cache, schema=schema, size="8x8", num_workers=0, quiet=True)
    assert [sample["positive"].shape for sample in dlcache.Dataset(cache)] == [(8, 8, 3)] * 3


def test_a_value_named_depth_is_dense_in_every_source_of_records(tmp_path):
    image, depth = photo(0, 4), depth_of(dtype="float32")
    pack(tmp_path / "shard-0.tar", {"a.png": image, "a.depth.tif": tiff(depth)})
    table = datasets.Dataset.from_dict(
        {"image": [{"bytes": image}], "depth": [{"bytes": tiff(depth)}]},
        datasets.Features(image=datasets.Image(), depth=datasets.Image()),
    )
    table.to_parquet(tmp_path / "train.parquet")
    for number, (source, options) in enumerate(
        [
            ([{"depth": depth, "rgb": pixels(image)}], {"num_workers": 0}),
            (tmp_path / "shard-0.tar", {"format": "webdataset"}),
            (tmp_path / "train.parquet", {}),
        ]
    ):
        dlcache.build(source, tmp_path / str(number), size="128x16", quiet=True, **options)
        data = dlcache.Dataset(tmp_path / str(number))
        assert data.fields["depth"].kind == "dense"
        assert_same(data[0]["depth"], nearest(depth, 128, 16))


def test_a_preview_colours_near_and_far_but_no_hole(source, cache, tmp_path):
    depth = np.repeat(np.array([[0, 100, 900, 900]], "uint16"), 16, 1).repeat(48, 0)
    write(source, {"rgb/a.png": encode(Image.new("RGB", (64, 48))), "depth/a.png": saved(depth)})
    dlcache.build(source, cache, depth="depth", quiet=True)
    (tile,) = run_json("preview", cache, "-o", tmp_path / "a.png", "--long-side", 64)["images"]
    row = np.asarray(Image.open(tmp_path / "a.png"))[tile["y"] + 20, tile["x"] :]
    assert [list(row[x] > 0) for x in (8, 24, 56)] == [[0, 0, 0], [0, 0, 1], [1, 0, 0]]
