"""Video files give the frames that PyAV decodes."""

import av
import numpy as np
import pytest
from compiling import run_json
from labelling import refusal
from videos import write_video

import dlcache
from dlcache import views


def build(source, cache, **options):
    return dlcache.build(source, cache, quiet=True, **options)


def frames_of(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def stored(cache, split="train"):
    return np.stack([sample["image"] for sample in dlcache.Dataset(cache, split=split)])


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.webm", "libvpx"),
        ("a.mpg", "mpeg2video"),
    ],
)
def test_the_frames_equal_pyavs_own(tmp_path, cache, name, codec):
    video = write_video(tmp_path / name, 30, codec)
    assert build(video, cache)["metadata"] == {"videos": [name]}
    assert np.array_equal(stored(cache), frames_of(video))
    assert run_json("verify", cache, "--source")["ok"]


def test_a_tag_that_is_not_utf8_changes_nothing(tmp_path, cache):
    video = write_video(tmp_path / "a.avi", 10, "mpeg4")
    expected = frames_of(video)
    # The first is in the tag that names the program which wrote the file.
    assert b"Lavf" in video.read_bytes()
    video.write_bytes(video.read_bytes().replace(b"Lavf", "Café".encode("latin-1"), 1))
    build(video, cache)
    assert np.array_equal(stored(cache), expected)


def test_a_step_and_a_rate_choose_frames(tmp_path, cache):
    video = write_video(tmp_path / "a.mkv", 26)
    for options, chosen in [
        ({"frame_step": 4}, range(0, 26, 4)),
        ({"fps": 5}, range(0, 26, 5)),
        ({"fps": 10}, [0, 3, 5, 8, 10, 13, 15, 18, 20, 23, 25]),
        ({"fps": 60}, range(26)),
    ]:
        build(video, cache, **options)
        assert np.array_equal(stored(cache), frames_of(video)[list(chosen)])
    uneven = write_video(tmp_path / "b.mp4", times=[0, 20, 40, 110, 120, 400, 450])
    build(uneven, cache, fps=10, overwrite=True)
    assert np.array_equal(stored(cache), frames_of(uneven)[[0, 3, 5]])


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)]
)
def test_a_video_is_stored_as_it_is_shown(tmp_path, cache, degrees, mirrored):
    video = write_video(
        tmp_path / "a.mp4", 2, setup=lambda s: s.set_display_rotation(degrees, hflip=mirrored)
    )
    build(video, cache)
    turned = np.rot90(frames_of(video), degrees // 90, (1, 2))
    assert np.array_equal(stored(cache), turned[:, :, ::-1] if mirrored else turned)


@pytest.mark.parametrize(("color_range", "grey"), [(1, 0), (2, 16)])
def test_the_colour_range_decides_what_is_black(tmp_path, cache, color_range, grey):
    planes = np.vstack([np.full((48, 64), 16, np.uint8), np.full((24, 64), 128, np.uint8)])
    with av.open(str(tmp_path / "a.mkv"), "w") as out:
        stream = out.add_stream("ffv1", 25, width=64, height=48, pix_fmt="yuv420p")
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.color_range = stream.codec_context.color_range = color_range
        out.mux([*stream.encode(frame), *stream.encode()])
    build(tmp_path / "a.mkv", cache)
    assert np.unique(stored(cache)).tolist() == [grey]


@pytest.mark.parametrize("options", [{}, {"format": "frames"}])
def test_folders_give_splits_and_classes_and_each_video_is_a_sequence(source, cache, options):
    names = ["train/run/clip2.mp4", "train/run/clip10.mp4", "train/swim/a.MOV", "val/swim/b.mp4"]
    for count, name in enumerate(names, 2):
        write_video(source / name, count)
    report = build(source, cache, short_side=24, **options)
    assert (report["classes"], report["metadata"]["videos"]) == (["run", "swim"], names)
    data = dlcache.Dataset(cache, split="train")
    assert data.column("video").tolist() == [0] * 2 + [1] * 3 + [2] * 4
    assert data.column("label").tolist() == [0] * 5 + [1] * 4
    assert (len(views.Clips(data, 2)), data[0]["original_size"].tolist()) == (1 + 2 + 3, [48, 64])
    assert report["splits"] == {"train": 9, "val": 5}


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("b.mp4", "libx264", {}),
        ("b.mp4", "libx264", {"movflags": "faststart"}),
        ("b.mkv", "libx264", {}),
        ("b.avi", "mpeg4", {}),
    ],
)
def test_a_video_that_is_cut_short_is_an_error_and_can_be_skipped(
    source, cache, name, codec, options
):
    write_video(source / "a.mp4", 3)
    cut = write_video(source / name, 200, codec, **options)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    assert "truncated" in refusal(source, cache)
    assert build(source, cache, on_error="skip")["samples"] == 3


def test_a_playlist_with_a_videos_name_opens_no_other_file(source, cache):
    write_video(source / "a.mp4")
    (source / "b.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    assert '"b.mp4/0"' in refusal(source, cache)


def test_parts_start_within_a_video(tmp_path, cache):
    video = write_video(tmp_path / "a.mp4", 40)
    for part in range(3):
        build(video, cache, part=(part, 3))
    dlcache.merge(cache, quiet=True)
    assert np.array_equal(stored(cache), frames_of(video))


def test_a_split_beside_another_folder_is_no_class(source, cache):
    for name in ("train/cat/a.mp4", "train/dog/a.mp4", "unlabeled/x/a.mp4"):
        write_video(source / name, 2)
    assert "look like splits" in refusal(source, cache)
