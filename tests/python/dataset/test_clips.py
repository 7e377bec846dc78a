"""Each frame shows its own number, and where each of its pixels was stored."""

import pickle

import numpy as np
import pytest
from programs import run
from samples import contents

import dlcache
from dlcache import fields, samplers, views
from dlcache import transforms as T

LENGTHS = [12, 5, 9]
HEIGHT, WIDTH, POINTS = 40, 60, 30
SCHEMA = {
    "image": fields.Image(),
    "mask": fields.Mask(),
    "video": fields.Array("int64", ()),
    "note": fields.Text(),
    "boxes": fields.Boxes(),
    "tracks": fields.Keypoints((None, None), per_instance=False),
    "valid": fields.Array("bool", (None, None)),
}
TRACKS = ["tracks", "valid"]


def tracks_of(video, length, points=POINTS):
    rng = np.random.default_rng(video)
    tracks = rng.integers([0, 0, 0], [WIDTH, HEIGHT, 2], (length, points, 3)) + np.array(
        [0.5, 0.5, 0]
    )
    return tracks.astype(np.float32), rng.random((length, points)) < 0.5


def write(path, lengths=LENGTHS, videos=None, points=POINTS):
    rows, columns = np.indices((HEIGHT, WIDTH), np.uint8)
    number = 0
    with dlcache.Writer(path, SCHEMA) as out:
        for video, length in zip(videos or range(len(lengths)), lengths, strict=True):
            tracks, valid = tracks_of(video, length, points)
            for time in range(length):
                sample = {
                    "image": np.dstack([np.full_like(rows, number), rows, columns]),
                    "mask": columns,
                    "video": video,
                    "note": f"frame {number}",
                    "boxes": np.float32([[1, 1, 59, 39]] * (number % 3)).reshape(-1, 4),
                    "tracks": tracks[:0] if time else tracks,
                    "valid": valid[:0] if time else valid,
                }
                out.add(sample, key=f"{video}/{time}.jpg")
                number += 1
    return dlcache.Dataset(path)


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return write(tmp_path_factory.mktemp("frames"))


def load(view, **options):
    return dlcache.Loader(view, len(view), seed=0, **options).peek()


def test_clips_step_through_each_sequence_and_never_cross_into_the_next(frames):
    view = views.Clips(frames, 3, stride=4, dilation=2, tracks=TRACKS)
    expected = [[start, start + 2, start + 4] for start in (0, 4, 12, 17, 21)]
    batch = load(view)
    assert batch["image"].shape == (5, 3, 3, HEIGHT, WIDTH)
    assert batch["mask"].shape == (5, 3, HEIGHT, WIDTH)
    assert batch["image"][:, :, 0, 0, 0].tolist() == batch["frame"].tolist() == expected
    assert view.column("frame").tolist() == expected
    assert batch["video"][:, 0].tolist() == [0, 0, 1, 2, 2]
    assert batch["index"].tolist() == list(range(5))
    assert batch["note"] == [[f"frame {n}" for n in clip] for clip in expected]
    assert np.diff(batch["instance_offsets"]).tolist() == [n % 3 for clip in expected for n in clip]
    padded = load(view, transforms=[T.PadInstances(2)], memory_format="channels_last")
    assert padded["boxes"].shape == (5, 3, 2, 4)
    assert np.array_equal(padded["instance_counts"], np.array(expected) % 3)
    assert np.array_equal(padded["image"], batch["image"])


def test_a_clip_is_read_directly_with_time_first(frames):
    view = pickle.loads(pickle.dumps(views.Clips(frames, 4, tracks=TRACKS)))
    sample = view[10]  # The second clip of the second sequence.
    assert np.array_equal(sample["image"], [frames.read(n, "image") for n in range(13, 17)])
    assert np.array_equal(sample["tracks"], tracks_of(1, 5)[0][1:])
    assert [len(boxes) for boxes in sample["boxes"]] == [1, 2, 0, 1]
    assert sample["note"][0] == "frame 13"
    assert view.key(10) == "1/1.jpg"
    assert view.read(10, "mask", (slice(1, 3), slice(0, 2))).shape == (2, 2, WIDTH)


def test_strides_that_fit_and_reversal_are_drawn_for_each_clip(frames):
    view = views.Clips(frames, 3, dilation=[5, 1, 2], reverse=0.5)
    batch = load(view.subset(np.arange(3000) % len(view)), fields=["frame", "video"])
    gaps = np.diff(batch["frame"])
    assert np.array_equal(gaps[:, 0], gaps[:, 1])
    assert np.all(batch["video"] == batch["video"][:, :1])
    assert 0.46 < np.mean(gaps[:, 0] < 0) < 0.54
    starts = batch["frame"].min(1)
    assert [set(abs(gaps[starts == n, 0])) for n in (0, 2, 9)] == [{1, 2, 5}, {1, 2}, {1}]


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomCrop((24, 32)), T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
        [T.RandomKeypointCrop(24, sampling="keypoints"), T.RandomRotate90()],
    ],
)
@pytest.mark.parametrize("drift", [0, 4])
def test_one_draw_covers_the_clip_and_tracks_follow_the_pixels(frames, steps, drift):
    view = views.Clips(frames, 5, dilation=[1, 2], reverse=0.5, drift=drift, tracks=TRACKS)
    batch = load(view, transforms=steps)
    corners = batch["image"][:, :, 1:, 0, 0].astype(int)
    moves = np.diff(corners, axis=1)
    assert len(np.unique(corners[:, 0], axis=0)) > 5
    assert abs(moves).max() == (2 if drift else 0)
    assert np.ptp(moves, axis=1).max() <= 1
    assert np.array_equal(batch["mask"], batch["image"][:, :, 2])
    starts = np.cumsum([0, *LENGTHS])
    for (clip, time), number in np.ndenumerate(batch["frame"]):
        video = batch["video"][clip, time]
        stored, valid = (x[number - starts[video]] for x in tracks_of(video, LENGTHS[video]))
        image, moved = batch["image"][clip, time], batch["tracks"][clip, time]
        x, y = stored[:, :2].T.astype(int)
        shown = np.isin(y, image[1]) & np.isin(x, image[2]) & (stored[:, 2] > 0)
        assert np.array_equal(moved[:, 2] > 0, shown)
        across, down = moved[shown, :2].T.astype(int)
        assert np.array_equal(image[1:, down, across], [y[shown], x[shown]])
        assert np.array_equal(batch["valid"][clip, time], valid)


def test_a_mosaic_of_clips_takes_each_frame_from_the_same_four(frames):
    batch = load(views.Clips(frames, 3), transforms=[T.Mosaic(20)], fields=["image"])
    numbers = batch["image"][:, :, 0].astype(int)
    assert np.all(np.diff(numbers, axis=1) == 1)
    assert np.mean([len(np.unique(clip[0])) for clip in numbers]) > 3


def test_map_and_every_cache_mode_give_the_same_clips(frames):
    def batches(cache, **options):
        view = views.Clips(
            dlcache.Dataset(frames.path, cache=cache), 3, dilation=[1, 2], tracks=TRACKS
        )
        sampler = samplers.BlockShuffle(4, 2)
        return contents(dlcache.Loader(view, 4, sampler=sampler, seed=0, **options))

    def look(sample, rng):
        assert sample["image"].shape == (3, HEIGHT, WIDTH, 3)
        assert sample["tracks"].shape == (3, POINTS, 3)
        assert len(sample["boxes"]) == len(sample["note"]) == 3
        return sample

    assert batches("ram") == batches("disk") == batches("disk", map=look)


def test_tracks_are_sliced_without_reading_the_whole_array(tmp_path):
    write(tmp_path, [100], points=20_000)  # 24 MB
    program = """
        view = dlcache.views.Clips(dlcache.Dataset(path, cache="disk"), 2, tracks="tracks")
        batch = dlcache.Loader(view, fields=["tracks"], num_workers=0).peek()
        maps = open("/proc/self/smaps").read().split(".annotations")[1]
        result = [batch["tracks"].shape, int(maps.split("Rss:")[1].split()[0])]
    """
    shape, mapped_kb = run(program, tmp_path)
    assert shape == [1, 2, 20_000, 3]
    assert mapped_kb < 8000


def test_data_that_does_not_make_clips_is_named(frames, tmp_path):
    with pytest.raises(dlcache.Error, match=r'"1/0.jpg"\) has 5 frames, but a clip spans 7'):
        views.Clips(frames, 4, dilation=[2, 3])
    longer = views.Clips(frames, 7, stride=9, skip_short=True)
    assert longer.column("frame")[:, 0].tolist() == [0, 17]
    with pytest.raises(dlcache.Error, match=r'has 11 frames, but its track "tracks" has 0'):
        views.Clips(frames.subset(range(1, 12)), 2, tracks="tracks")
    with pytest.raises(dlcache.Error, match=r'sample 4 \("7/0.jpg"\) has the same value in'):
        views.Clips(write(tmp_path, [2, 2, 2], [7, 8, 7]), 2)
    with pytest.raises(dlcache.Error, match="a drift of 20 is too large"):
        views.Clips(frames, 2, drift=20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 0}, "length must be from 1"),
        ({"dilation": []}, "number of dilations"),
        ({"group": "clip"}, '"clip"'),
        ({"group": "mask"}, "one number or one string"),
        ({"tracks": "boxes"}, "first axis is time"),
        ({"reverse": 2}, "reverse"),
    ],
)
def test_wrong_options_are_refused_by_name(frames, options, message):
    with pytest.raises(ValueError, match=message):
        views.Clips(frames, **{"length": 2} | options)


def test_clips_keep_their_pinned_draws(frames):
    view = views.Clips(frames, 2, stride=5, dilation=[1, 2, 3], reverse=0.5, drift=9)
    corners = load(view)["image"][:3, :, :, 0, 0]
    assert corners.reshape(3, 6).tolist() == [
        [2, 11, 2, 0, 18, 0],
        [7, 16, 12, 5, 8, 1],
        [10, 5, 6, 11, 13, 4],
    ]
