"""Videos as folders of frames."""

import itertools

import numpy as np
import pytest
from compiling import encode, noise, pillow_pixels, real_data, run, run_json
from labelling import compiled, notices, refusal, samples, write
from PIL import Image

import dlcache

FRAME = encode(noise())


def mask(value, size=(13, 9)):
    return encode(Image.new("L", size, value))


def frames(pattern, numbers=range(3), content=FRAME):
    return {pattern.format(number): content for number in numbers}


def masks(pattern, numbers=range(3)):
    return {pattern.format(number): mask(number) for number in numbers}


def build(source, cache, files, **options):
    return compiled(write(source, files), cache, format="frames", **options)


def videos_of(cache, split):
    data = dlcache.Dataset(cache, split=split)
    return [data.metadata["videos"][video] for video in np.unique(data.column("video"))]


def runs(cache):
    """The keys of each run of equal `video` values, with that value."""
    grouped = itertools.groupby(samples(cache).items(), lambda pair: int(pair[1]["video"]))
    return [(video, [key for key, _ in group]) for video, group in grouped]


def test_frames_and_sequences_are_in_natural_order(source, cache):
    keys = [f"clip{clip}/frame{frame}.png" for clip in (2, 10) for frame in range(1, 12)]
    files = {key: encode(noise(seed=seed)) for seed, key in enumerate(keys)}
    report, found = build(source, cache, files)
    assert runs(cache) == [(0, keys[:11]), (1, keys[11:])]
    assert (report["metadata"], notices(report)) == ({"videos": ["clip2", "clip10"]}, "")
    assert all(np.array_equal(found[key]["image"], pillow_pixels(files[key])) for key in keys)
    data = dlcache.Dataset(cache)
    assert set(data.fields) == {"image", "original_size", "video"}
    assert data.fields["video"] == dlcache.fields.Array("int64", (), codec="raw")


@pytest.mark.parametrize(
    ("frame", "beside"),
    [
        ("images/@/{}.png", "masks/@/{}.png"),
        ("JPEGImages/@/{:05}.png", "Annotations/@/{:05}.png"),
        ("JPEGImages/480p/@/{:05}.png", "Annotations/480p/@/{:05}.png"),
        ("@/rgbs/rgb_{:05}.png", "@/masks/mask_{:05}.png"),
        ("@/frames/{:03}.png", "@/masks/{}_mask.png"),
        ("@/{}.png", "@/masks/{}.png"),
    ],
)
def test_each_frame_gets_its_own_mask(source, cache, frame, beside):
    files = {}
    for name, numbers in {"bear": range(8, 12), "train": range(2)}.items():
        files |= frames(frame.replace("@", name), numbers)
        files |= masks(beside.replace("@", name), numbers)
    report, found = build(source, cache, files)
    assert [sample["mask"][0, 0] for sample in found.values()] == [8, 9, 10, 11, 0, 1]
    assert (videos_of(cache, "train"), notices(report)) == (["bear", "train"], "")


def test_split_folders_give_splits_and_other_images_are_not_frames(source, cache):
    files = {"teaser.png": FRAME, **frames("sample/c/rgbs/{}.png")}
    for sequence in ("train/a", "Valid/a", "Valid/b"):
        files |= frames(sequence + "/rgbs/rgb_{}.png") | masks(sequence + "/masks/mask_{}.png")
        files |= frames(sequence + "/depths/{}.png") | frames(sequence + "/normals/{}.png")
    report, _ = build(source, cache, files)
    assert report["splits"] == {"train": 3, "val": 6}
    assert videos_of(cache, "val") == ["Valid/a", "Valid/b"]
    assert all(word in notices(report) for word in ("depths", "normals", "teaser", "sample/c"))


def test_one_folder_of_frames_is_one_sequence(source, cache):
    build(source, cache, frames("{}.png"))
    assert videos_of(cache, "train") == ["source"]


def davis(*resolutions):
    files = {}
    for resolution, name in itertools.product(resolutions, ("bear", "cow", "train", "spare")):
        files |= frames(f"JPEGImages/{resolution}/{name}/{{}}.png")
        files |= masks(f"Annotations/{resolution}/{name}/{{}}.png")
    return files


def test_the_last_years_lists_give_the_splits(source, cache):
    lists = {
        "ImageSets/2016/train.txt": "spare\n",
        "ImageSets/2017/train.txt": "bear\r\ncow\r\n",
        "ImageSets/2017/val.txt": "train\n",
        "ImageSets/2017/trainval.txt": "bear\ncow\ntrain\n",
    }
    report, _ = build(source, cache, davis("480p") | lists)
    assert (report["samples"], report["splits"]) == (9, {"train": 6, "val": 3, "trainval": 9})
    assert videos_of(cache, "val") == ["train"]
    assert all(word in notices(report) for word in ("ImageSets/2016", "480p/spare"))


def test_one_resolution_is_read_with_its_own_lists(source, cache):
    line = "/JPEGImages/{0}/{1}/0.png /Annotations/{0}/{1}/0.png \n"
    lists = {
        "ImageSets/480p/train.txt": line.format("480p", "bear"),
        "ImageSets/1080p/train.txt": line.format("1080p", "cow"),
    }
    report, found = build(source, cache, davis("480p", "1080p") | lists)
    assert list(found) == list(frames("JPEGImages/480p/bear/{}.png"))
    assert "JPEGImages/1080p" in notices(report)
    images = source / "JPEGImages/1080p"
    _, found = compiled(
        source / "Annotations/1080p", cache, format="frames", images=images, overwrite=True
    )
    assert {key: s["mask"][0, 0] for key, s in found.items()} == {
        f"cow/{number}.png": number for number in range(3)
    }


def test_masks_are_ignored_when_the_source_is_given_as_the_images(source, cache):
    files = frames("a/rgbs/{}.png") | masks("a/masks/{}.png", [0])
    _, found = build(source, cache, files, images=source)
    assert [set(sample) for sample in found.values()] == [{"image", "original_size", "video"}] * 3


def test_masks_take_a_colour_table(source, cache):
    red = encode(Image.new("RGB", (13, 9), "red"))
    files = frames("a/rgbs/{}.png") | frames("a/masks/{}.png", content=red)
    files["colors.csv"] = "name,color\nsky,#0000ff\ncar,#ff0000"
    report, found = build(source, cache, files, mask_colors=source / "colors.csv")
    assert report["classes"] == ["sky", "car"]
    assert np.array_equal(found["a/rgbs/1.png"]["mask"], np.ones((9, 13)))


def test_every_odd_frame_and_mask_is_named(source, cache):
    files = frames("images/a/{}.png", range(5)) | masks("masks/a/{}.png", [0, 4])
    files |= {"masks/a/2.png": mask(2, (5, 5)), "images/b/0.png": FRAME}
    files |= {"images/a/3.png": encode(noise(20, 10)), "masks/a/3.png": mask(3, (20, 10))}
    error = refusal(write(source, files), cache, format="frames")
    assert "4 of 6 files" in error
    assert f'"images/a/1.png": it has no mask in "{source}/masks/a"' in error
    assert 'masks/a/2.png": it is 5x5, but its image is 13x9' in error
    assert (
        '"images/a/3.png": the frame is 20x10, but the first frame of its sequence, '
        '"images/a/0.png"' in error
    )
    assert '"images/b/0.png": it has no mask' in error


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (frames("a/rgb_{}.png") | frames("a/depth_{}.png"), '"depth_0.png" and "rgb_0.png"'),
        (frames("a/{}.png", range(9)) | frames("a/small/{}.png"), 'more in "small"'),
        (frames("images/a/{}.png") | masks("masks/b/{}.png"), "no frame has a mask"),
        (frames("a/{}.png") | {"ImageSets/train.txt": "b"}, "do not name any of the sequences"),
        ({"a/notes.txt": "none"}, "found no images"),
    ],
)
def test_an_unclear_layout_is_refused(source, cache, files, words):
    assert words in refusal(write(source, files), cache, format="frames", on_error="skip")


def test_numbers_that_jump_get_a_notice_and_even_steps_do_not(source, cache):
    files = frames("a/{}.png", [0, 5, 10]) | frames("b/{}.png", [1, 2, 4, 5])
    assert notices(build(source, cache, files)[0]).endswith('at gaps), just before: "b/4.png"')


def with_gaps(source):
    files = frames("a/{}.png", range(12)) | frames("b/{}.png")
    files |= frames("a/{}.png", [0, 3, 4, 11], b"broken") | {"a/7.png": encode(noise(5, 5))}
    return write(source, files)


def test_a_skipped_frame_cuts_its_sequence(source, cache):
    result = run("build", with_gaps(source), cache, "--format=frames", "--on-error=skip")
    assert "`video` increases by 2" in result.stderr
    assert runs(cache) == [
        (0, ["a/1.png", "a/2.png"]),
        (2, ["a/5.png", "a/6.png"]),
        (4, ["a/8.png", "a/9.png", "a/10.png"]),
        (1, ["b/0.png", "b/1.png", "b/2.png"]),
    ]


@pytest.mark.parametrize("count", [2, 5, 15])
def test_parts_cut_sequences_where_one_build_does(tmp_path, source, cache, count):
    options = {"format": "frames", "on_error": "skip", "quiet": True}
    whole = dlcache.build(with_gaps(source), tmp_path / "whole", **options)
    for number in range(count):
        dlcache.build(source, cache, part=(number, count), **options)
    merged = run_json("merge", cache)
    assert runs(cache) == runs(tmp_path / "whole")
    assert (merged["build"], merged["metadata"]) == (whole["build"], whole["metadata"])


def test_a_part_compares_sizes_with_frames_before_it(source, cache):
    write(source, frames("a/{}.png") | frames("a/{}.png", range(3, 6), encode(noise(5, 5))))
    assert "3 of 3 files" in refusal(source, cache, format="frames", part=(1, 2))


def test_real_frames_and_masks_equal_pillows(cache):
    folder = real_data("frames")
    _, found = compiled(folder, cache, format="frames")
    assert runs(cache) == [(0, [f"images/car-shadow/{number:05}.jpg" for number in range(40)])]
    for key, sample in found.items():
        assert np.array_equal(sample["image"], Image.open(folder / key))
        name = key.replace("images", "masks").replace("jpg", "png")
        assert np.array_equal(sample["mask"], Image.open(folder / name))
