"""RenderKeypoints, and the options that keep DeepLabCut's view of the labels."""

import json

import keypoint_maps as reference
import numpy as np
import pytest
from samples import contents

import dlcache
from dlcache import _core, fields
from dlcache import transforms as T

ROOM, PARTS = 4, 3
SCHEMA = {
    "image": fields.Image(),
    "keypoints": fields.Keypoints((None, PARTS)),
    "boxes": fields.Boxes(),
    "identities": fields.Label(per_instance=True),
    "unique": fields.Keypoints((2,), per_instance=False),
}
MOVES = [
    T.RandomAffine(30, scale=(0.7, 1.4)),
    T.RandomCrop((61, 75)),
    T.PadInstances(ROOM, keep_lost=True),
]


def write(path, samples):
    with dlcache.Writer(path, SCHEMA) as out:
        for sample in samples:
            out.add(sample)
    return dlcache.Dataset(path)


def crowd(seed):
    """Instances that overlap, with hidden and undefined points."""
    rng = np.random.default_rng(seed)
    count = seed % (ROOM + 1)

    def points(*shape):
        places = rng.uniform(15, 75, (*shape[:-1], 1, 2)) + rng.uniform(-15, 15, (*shape, 2))
        return np.concatenate([places, rng.choice([2, 2, 2, 2, 1, 0, -1], (*shape, 1))], -1)

    poses = points(count, PARTS)
    return {
        "image": np.zeros((90, 100, 3), np.uint8),
        "keypoints": poses,
        "boxes": np.hstack([poses[..., :2].min(1) - 2, poses[..., :2].max(1) + 2]),
        "identities": rng.permutation(ROOM + 1)[:count] - 1,
        "unique": points(2),
    }


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("poses"), map(crowd, range(40)))


def batch_of(data, *steps, **options):
    with dlcache.Loader(data, len(data), seed=3, transforms=steps, **options) as loader:
        return next(iter(loader))


def poses_of(batch, i, name="keypoints"):
    poses = (batch[name][i] - np.float32([0.5, 0.5, 0])).astype(float)
    return poses.reshape(-1, *poses.shape[-2:])


def compare(batch, expected, prefix="", tolerance=1e-5):
    """`expected` gives a sample's maps."""
    wanted = [expected(i) for i in range(len(batch["index"]))]
    assert {name for name in batch if "heatmap" in name or "vector" in name} == {
        prefix + name for name in wanted[0]
    }
    for name in wanted[0]:
        stacked = np.stack([maps[name] for maps in wanted])
        assert batch[prefix + name].dtype == np.float32
        assert len(np.unique(stacked)) > 1
        np.testing.assert_allclose(batch[prefix + name], stacked, 0, tolerance, err_msg=name)


@pytest.mark.parametrize("style", ["gaussian", "plateau"])
@pytest.mark.parametrize(
    ("stride", "size", "options"),
    [(4, None, {}), (8, (9, 11), {"vector_scale": 0.137}), (3, (15, 30), {"background": 0.1})],
)
def test_heatmaps_match_the_reference(data, style, stride, size, options):
    batch = batch_of(data, *MOVES, T.RenderKeypoints(style, stride, 9, size=size, **options))
    size = size or (16, 19)

    def expected(i):
        groups = poses_of(batch, i).swapaxes(0, 1)
        return reference.heatmaps(groups, size, stride, 9, style == "plateau", **options)

    compare(batch, expected)


def test_points_of_no_instance_are_drawn_under_a_prefix(data):
    step = T.RenderKeypoints(keypoints="unique", prefix="unique_", vector_scale=0.5, background=0)
    batch = batch_of(data, *MOVES, step)

    def expected(i):
        groups = poses_of(batch, i, "unique").swapaxes(0, 1)
        return reference.heatmaps(groups, (16, 19), 4, 17, False, 0, 0.5)

    compare(batch, expected, "unique_")


def test_each_identity_has_a_plane_and_an_absent_one_no_weight(data):
    batch = batch_of(data, *MOVES, T.RenderKeypoints("plateau", 4, 9, identities="identities"))

    def expected(i):
        owned = dict(zip(batch["identities"][i], poses_of(batch, i), strict=True))
        groups = [owned.get(identity, [(0, 0, -1)]) for identity in range(ROOM)]
        return reference.heatmaps(groups, (16, 19), 4, 9, True)

    compare(batch, expected)


@pytest.mark.parametrize("stride", [2, 7.5])
def test_limbs_match_the_reference(data, stride):
    pairs = [(0, 1), (2, 0), (1, 1)]
    batch = batch_of(data, *MOVES, T.RenderKeypoints("limbs", stride, 8, size=33, limbs=pairs))
    compare(batch, lambda i: reference.limbs(poses_of(batch, i), pairs, (33, 33), stride, 8))


@pytest.mark.parametrize(("stride", "size"), [(4, (16, 19)), (2, (25, 40)), (1, (65, 79))])
def test_dekr_matches_the_reference(data, stride, size):
    """The last size is large enough to be written past the processor's cache."""
    batch = batch_of(data, *MOVES, T.RenderKeypoints("dekr", stride, 11, size=size, background=0.1))
    areas = np.maximum(batch["boxes"][..., 2:] - batch["boxes"][..., :2], 1).prod(-1)
    compare(batch, lambda i: reference.dekr(poses_of(batch, i), areas[i], size, stride, 11, 0.1))


def test_maps_drawn_on_request_are_those_of_the_workers(data):
    step = T.RenderKeypoints("plateau", size=(9, 8), vector_scale=1, identities="identities")
    batch = batch_of(data, *MOVES, step)
    points, areas = batch["keypoints"] - np.float32([0.5, 0.5, 0]), np.ones((40, ROOM), "float32")
    drawn = _core.render_keypoints(json.dumps(step._describe()), points, areas, batch["identities"])
    assert len(drawn) == 4
    assert contents([drawn]) == contents([{name: batch[name] for name in drawn}])


def test_maps_pass_through_a_saved_configuration_and_a_map_function(data):
    steps = [*MOVES[:2], T.RenderKeypoints("limbs", limbs=[(0, 1)], prefix="limb_")]
    loader = dlcache.Loader(data, 8, transforms=steps)
    config = json.loads(json.dumps(loader.config()))
    again = dlcache.Loader.from_config(config, map=lambda sample, rng: sample)
    np.testing.assert_array_equal(loader.peek()["limb_vectors"], again.peek()["limb_vectors"])
    assert loader.peek()["limb_vectors"].any()


def test_points_far_away_or_not_numbers_draw_nothing(tmp_path):
    sample = crowd(1)
    sample["keypoints"][0] = [[np.nan, 5, 0], [3e38, -3e38, 2], [np.inf, 5, 2]]
    data = write(tmp_path, [sample])
    for style in ["gaussian", "plateau", "dekr"]:
        assert not batch_of(data, T.RenderKeypoints(style))["heatmaps"].any()


def test_a_lost_instance_keeps_its_row_on_request(data):
    kept = batch_of(data, T.CenterCrop(20), T.PadInstances(ROOM, keep_lost=True))
    dropped = batch_of(data, T.CenterCrop(20), T.PadInstances(ROOM))
    assert kept["instance_counts"].tolist() == [i % (ROOM + 1) for i in range(40)]
    left = (kept["boxes"][..., 2:] > kept["boxes"][..., :2]).all(-1)
    assert left.sum() < kept["instance_counts"].sum()
    assert left.sum(1).tolist() == dropped["instance_counts"].tolist()
    assert (kept["keypoints"][~left][..., 2] <= 0).all()


@pytest.mark.parametrize(
    ("visible_only", "origins"), [(True, {(45, 40)}), (False, {(45, 40), (0, 80), (9, 8)})]
)
def test_a_crop_may_aim_at_hidden_points_of_every_field(tmp_path, visible_only, origins):
    sample = crowd(1) | {"boxes": [[0, 0, 100, 90]], "unique": [[10, 9, -1], [np.nan, 3, 0]]}
    sample["keypoints"][0] = [[50, 45, 2], [50, 45, 2], [-30, 200, 0]]
    crop = T.RandomKeypointCrop(10, 0, "keypoints", visible_only=visible_only)
    batch = batch_of(write(tmp_path, [sample] * 60), crop, matrix=True)
    assert set(map(tuple, -batch["matrix"][:, :2, 2])) == origins


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"style": "cones"}, "style must be one of"),
        ({"stride": 0}, "stride"),
        ({"radius": 0}, "radius"),
        ({"style": "limbs"}, "requires `limbs`"),
        ({"limbs": [(0, 1)]}, "the other styles do not accept it"),
        ({"style": "dekr", "vector_scale": 1}, "need the style"),
        ({"style": "limbs", "limbs": [(0, 3)]}, "are numbered from 0 to 2"),
        ({"keypoints": "boxes"}, "must be a loaded keypoints field"),
        ({"style": "dekr", "keypoints": "unique"}, "needs per-instance keypoints"),
        ({"identities": "identities"}, "PadInstances must also come earlier"),
    ],
)
def test_wrong_parameters_are_refused(data, options, words):
    with pytest.raises(ValueError, match=words):
        dlcache.Loader(data, transforms=[T.RenderKeypoints(**options)])


def test_two_sets_of_maps_need_two_names(data):
    with pytest.raises(ValueError, match='two entries named "heatmaps"'):
        dlcache.Loader(data, transforms=[T.RenderKeypoints(), T.RenderKeypoints("plateau")])


def test_an_identity_without_a_plane_names_its_sample(tmp_path):
    data = write(tmp_path, [crowd(1) | {"identities": [7]}])
    with pytest.raises(dlcache.Error, match=r"sample 0.*identity 7"):
        batch_of(data, T.PadInstances(ROOM), T.RenderKeypoints(identities="identities"))
