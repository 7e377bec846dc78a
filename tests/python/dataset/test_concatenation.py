"""A concatenation is compared with one cache that has the same samples."""

import json
import pickle

import numpy as np
import pytest
import torch
from samples import contents, noise

import dlcache
from dlcache import Loader, detection, fields, samplers, views
from dlcache import transforms as T
from dlcache._concat import as_dataset
from dlcache.torch import DataLoader

SCHEMA = {
    "image": fields.Image(),
    "label": fields.Label(),
    "boxes": fields.Boxes(),
    "categories": fields.Label(per_instance=True),
}
CLASSES = ["cat", "dog", "ant", "bee"]
# Each cache's codec, classes and samples.
PARTS = [
    ("raw", ["cat", "dog"], range(7)),
    ("packed", ["ant", "dog", "cat"], range(7, 16)),
    ("zstd", ["bee", "ant"], range(16, 20)),
]


def sample(number, classes):
    names = next(names for _, names, numbers in PARTS if number in numbers)
    rng = np.random.default_rng(number)
    chosen = [classes.index(name) for name in rng.choice(names, 3)]
    return {
        "image": noise(rng, (*rng.integers(40, 70, 2), 3)),
        "label": chosen[0],
        "boxes": [[2, 3, 30, 35], [10, 12, 38, 39]][: number % 3] or np.empty((0, 4)),
        "categories": np.array(chosen[1 : 1 + number % 3], np.int64),
    }


def write(path, schema, samples, **options):
    with dlcache.Writer(path, schema, **options) as out:
        for one in samples:
            out.add(one)
    return dlcache.Dataset(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for codec, classes, numbers in [*PARTS, ("whole", CLASSES, range(20))]:
        schema = dict(reversed(SCHEMA.items())) if codec == "packed" else SCHEMA
        options = {"codec": codec.replace("whole", "raw"), "classes": classes}
        with dlcache.Writer(folder / codec, schema, **options) as out:
            for n in numbers:
                splits = ["train", "even" if n % 2 == 0 else "odd"]
                out.add(sample(n, classes), key=str(n), split=splits)
    return folder


@pytest.fixture
def parts(folder):
    return [dlcache.Dataset(folder / codec) for codec, _, _ in PARTS]


@pytest.fixture
def whole(folder):
    return dlcache.Dataset(folder / "whole")


def assert_same(found, expected):
    assert found.classes == expected.classes
    assert contents(found) == contents(expected)
    assert [*map(found.key, range(len(found)))] == [*map(expected.key, range(len(expected)))]


def batches(data, steps=None, **options):
    steps = [T.RandomResizedCrop(16)] if steps is None else steps
    with Loader(data, 4, seed=1, transforms=steps, **options) as loader:
        return contents(loader)


def test_a_sum_reads_as_one_cache_does(parts, whole):
    a, b, c = parts
    for joined in [a + b + c, a + (b + c), sum(parts), dlcache.concat(iter(parts))]:
        assert_same(joined, whole)
    assert joined.targets == whole.targets
    assert joined.class_to_idx == whole.class_to_idx
    assert joined.index("17") == 17
    assert joined.fields["image"].codec == "packed"
    assert not hasattr(joined, "path")
    assert (a[:2] + a[4:]).path == a.path


def test_sums_and_subsets_nest_and_survive_pickling(parts, whole):
    a, b, c = parts
    nested = (a[::-1] + (b + c)[5:] + a[:0] + a[:2])[1:]
    expected = whole.subset([*range(5, -1, -1), *range(12, 20), 0, 1])
    assert_same(nested, expected)
    copy = pickle.loads(pickle.dumps(nested))
    assert_same(copy, expected)
    assert Loader(copy, seed=0).state_dict() == Loader(nested, seed=0).state_dict()


def test_a_sum_fits_a_stock_dataloader_with_forked_workers(parts, whole):
    loader = torch.utils.data.DataLoader(sum(parts), None, num_workers=1)
    assert contents(loader) == contents(whole)


@pytest.mark.parametrize("cache", ["ram", "disk"])
@pytest.mark.parametrize(
    "options",
    [
        {"shuffle": True, "rank": 1, "world_size": 2},
        {"sampler": samplers.BlockShuffle(4, 2)},
        {"sampler": samplers.GroupByAspect(1)},
        {"sampler": samplers.RepeatedAugmentation(2)},
        {"sampler": samplers.Weighted(np.arange(20))},
        {"steps": [], "fields": ["label", "categories"]},
        {"steps": [T.Resize((8, 8)), lambda x: x[::-1]], "fields": ["image", "label"]},
        {"steps": [T.Resize((24, 24)), T.MixUp()]},
        {"steps": [T.Resize((24, 24)), T.MixBatch()], "fields": ["image", "label"]},
        {"steps": [T.Mosaic(32)], "fields": ["image", "boxes", "categories"]},
        {"steps": [T.MultiView([[T.RandomCrop(32)], [T.Resize((32, 32))]])], "fields": ["image"]},
    ],
)
def test_a_sum_gives_the_batches_of_one_cache(folder, whole, cache, options):
    modes = ["ram", cache, cache]
    parts = [dlcache.Dataset(folder / p[0], cache=m) for p, m in zip(PARTS, modes, strict=True)]
    assert batches(sum(parts), **options) == batches(whole, **options)


def test_detection_takes_a_sum(parts, whole):
    found = []
    for data in sum(parts), whole:
        loader = DataLoader(data, 20, transforms=[T.Resize((8, 8))], matrix=True)
        _, targets = detection.to_torchvision(loader, loader.peek())
        found.append(contents(detection.to_original(loader, loader.peek(), targets)))
    assert found[0] == found[1]


def test_several_splits_follow_each_other(whole):
    both = dlcache.Dataset(whole.path, ["odd", "even"], cache="disk")
    expected = whole.subset([*range(1, 20, 2), *range(0, 20, 2)])
    assert_same(both, expected)
    assert_same(pickle.loads(pickle.dumps(both)), expected)
    assert_same(Loader.from_config(Loader(both).config()).dataset, expected)
    with pytest.raises(ValueError, match='no split "val"'):
        dlcache.Dataset(whole.path, ["odd", "val"])
    with pytest.raises(ValueError, match="empty list"):
        dlcache.Dataset(whole.path, [])


def test_a_configuration_rebuilds_a_concatenation(parts):
    a, b, c = parts
    blend = dlcache.concat([a + b, c], [1, 2], fields=["image", "label"], classes=CLASSES[::-1])
    for data in blend, views.Windows(a + c, 32), views.Windows(a, 32) + views.Windows(c, 32, 8):
        loader = Loader(data, 4, True, transforms=[T.RandomCrop(16)])
        rebuilt = Loader.from_config(json.loads(json.dumps(loader.config())))
        assert rebuilt.config() == loader.config()
        assert rebuilt.state_dict() == loader.state_dict()
        assert contents(rebuilt) == contents(loader)
    with pytest.raises(ValueError, match="Pass the dataset as well"):
        Loader.from_config(Loader(a + b[1:]).config())


def test_a_state_resumes_only_on_the_same_concatenation(parts):
    def make_all():
        a, b, _ = (dlcache.Dataset(part.path) for part in parts)
        odd, even = (dlcache.Dataset(a.path, split) for split in ("odd", "even"))
        return [
            *(a + b, b + a, a[::-1] + b, (a + b)[::-1], (b + a)[::-1], odd + even, even + odd),
            *(dlcache.Dataset(a.path, names) for names in (["odd", "even"], ["even", "odd"])),
            *(dlcache.concat([a, a], weights) for weights in ([1, 2], [2, 1])),
            dlcache.concat([a, b], renumber=[]),
        ]

    def loader(data):
        return Loader(data, 2, True, seed=0, fields=["label"], num_workers=0)

    for i, saved in enumerate(map(loader, make_all())):
        rest = iter(saved)
        next(rest), next(rest)
        state, expected = saved.state_dict(), contents(rest)
        for j, other in enumerate(map(loader, make_all())):
            if i == j:
                other.load_state_dict(state)
                assert contents(other) == expected
            else:
                with pytest.raises(ValueError, match="cannot be resumed"):
                    other.load_state_dict(state)


def test_weights_are_shares_of_an_epoch_that_leaves_no_sample_out(parts, whole):
    blend = dlcache.concat(parts, weights=[0.5, 0, 0.5])
    assert [int(blend.key(i)) for i in range(len(blend))] == [*range(7), *range(16, 20), 16, 17, 19]
    blend = dlcache.concat(parts, weights=[2, 1, 7])
    epoch = np.concatenate([b["index"] for b in Loader(blend, 8, True, fields=["label"])])
    counts = np.bincount([int(blend.key(index)) for index in epoch])
    assert [counts[numbers].sum() for _, _, numbers in PARTS] == [18, 9, 63]
    assert all(np.ptp(counts[numbers]) <= 1 for _, _, numbers in PARTS)
    assert blend.targets == [whole.targets[int(blend.key(i))] for i in range(len(blend))]
    with pytest.raises(ValueError, match="Split each dataset first"):
        (blend[1:] + parts[0]).split([0.5, 0.5])


def test_torchs_wrappers_become_the_datasets_that_they_stand_for(parts, whole):
    Subset, ConcatDataset = torch.utils.data.Subset, torch.utils.data.ConcatDataset
    part, _ = torch.utils.data.random_split(whole, [0.5, 0.5], torch.Generator().manual_seed(0))
    wrapped = ConcatDataset([Subset(part, torch.tensor([3, -1])), parts[0]])
    assert contents(as_dataset(wrapped)) == contents(wrapped)
    assert contents(parts[0] + part) == contents([*parts[0], *part])
    with pytest.raises(ValueError, match="the same label for different classes"):
        as_dataset(ConcatDataset(parts))
    with pytest.raises(TypeError, match="not Changed"):
        as_dataset(type("Changed", (Subset,), {})(whole, [0]))


@pytest.mark.parametrize("codec", ["raw", "packed", "zstd"])
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_masks_are_renumbered_and_keep_their_ignored_value(tmp_path, codec, dtype):
    rng = np.random.default_rng(0)
    schema = {"image": fields.Image(), "mask": fields.Mask(dtype)}
    images, names = noise(rng, (6, 70, 50, 3)), rng.integers(3, size=(6, 70, 50))

    def cache(name, classes, rows, values):
        samples = [{"image": images[i], "mask": np.take(values(i), names[i])} for i in rows]
        write(tmp_path / name, schema, samples, classes=classes, codec=codec)
        return dlcache.Dataset(tmp_path / name, cache="disk")

    a = cache("a", ["sky", "road"], range(3), lambda i: [0, 1, 255])
    b = cache("b", ["car", "sky"], range(3, 6), lambda i: [0, 1, 255])
    whole = cache(
        "c", ["sky", "road", "car"], range(6), lambda i: [[0, 1, 255], [2, 0, 255]][i // 3]
    )
    assert_same(a + b, whole)
    region = slice(5, 60), slice(7, 20)
    assert np.array_equal((a + b).read(4, "mask", region), whole[4]["mask"][region])
    steps = [T.MultiView([[T.RandomResizedCrop(32)], [T.RandomRotation(30), T.CenterCrop(32)]])]
    for chosen in None, steps, []:
        assert batches(a + b, chosen) == batches(whole, chosen)
    assert batches(views.Windows(a + b, 32)) == batches(views.Windows(whole, 32))
    unnamed = cache("d", ["sky", "road"], [0], lambda i: [0, 1, 2])
    with pytest.raises(dlcache.Error, match="mistaken for one of the 3 combined classes"):
        (unnamed + b)[0]


def test_a_target_gets_a_column_for_each_joined_class(tmp_path):
    def cache(name, classes, rows):
        schema = {"image": fields.Image(), "label": fields.Target((len(classes),))}
        samples = [{"image": np.zeros((4, 4, 3), np.uint8), "label": row} for row in rows]
        return write(tmp_path / name, schema, samples, classes=classes)

    nan = np.nan
    a = cache("a", ["rust", "scab"], [[1, 0.5], [nan, nan]])
    b = cache("b", ["rot", "scab", "rust"], [[1, 0, 0.25], [0, 1, nan]])
    whole = cache("c", ["rust", "scab", "rot"], [[1, 0.5, 0], [nan] * 3, [0.25, 0, 1], [nan, 1, 0]])
    assert_same(a + b, whole)
    assert (a + b).read(2, "label", slice(1, 3)).tolist() == [0, 1]
    for steps in [], [T.MixUp()]:
        assert batches(a + b, steps) == batches(whole, steps)
    twice = dlcache.concat([(a + b)[2:3]], classes=["new", "rot", "rust", "scab"])
    assert twice.targets == [[0, 1, 0.25, 0]]


def test_views_concatenate(parts, whole):
    with pytest.raises(ValueError, match="in a different order"):
        sum(views.Windows(part, 32) for part in parts)
    joined = sum(views.Windows(dlcache.concat([part], fields=SCHEMA), 32) for part in parts)
    for found in joined, views.Windows(sum(parts), 32), pickle.loads(pickle.dumps(joined)):
        assert_same(found, views.Windows(whole, 32))
        assert batches(found, shuffle=True) == batches(views.Windows(whole, 32), shuffle=True)
    assert_same(joined[30:] + joined[:5], joined.subset([*range(30, len(joined)), *range(5)]))


def test_a_clip_never_runs_from_one_cache_into_the_next(tmp_path):
    schema = {"image": fields.Image(), "video": fields.Array("int64")}
    schema["track"] = fields.Array("int64", (None,))
    frame = {"image": np.zeros((4, 4, 3), np.uint8), "video": 0}
    a, b = (
        write(tmp_path / str(n), schema, [frame | {"track": [n, n + 1, n + 2]}] * 3)
        for n in (10, 20)
    )
    options = {"length": 2, "tracks": "track"}
    separate = [views.Clips(data, **options) for data in (a, b)]
    for clips in views.Clips(a + b, **options), sum(separate):
        assert clips.column("frame").tolist() == [[0, 1], [1, 2], [3, 4], [4, 5]]
        assert Loader(clips, 4).peek()["track"].tolist() == [[10, 11], [11, 12], [20, 21], [21, 22]]
    assert dlcache.concat(separate, [1, 2]).column("track")[:, 0].tolist() == [
        10,
        11,
        *[20, 21] * 2,
    ]
    with pytest.raises(ValueError, match="then pass those to concat"):
        views.Clips(dlcache.concat([a, b], [1, 2]), 2)


LABEL, MASK, POINTS = {"label": 1}, {"mask": np.ones((2, 2), np.uint8)}, {"points": [[0, 0, 1]] * 2}
FIELDS = {
    "label": fields.Label(),
    "mask": fields.Mask(),
    "wide": fields.Mask("uint16"),
    "xy": fields.Target((2,)),
    "points": fields.Keypoints((2,), per_instance=False),
}


def tiny(path, values, classes, metadata=None):
    schema = {name.replace("wide", "mask"): FIELDS[name] for name in values}
    sample = dict(zip(schema, values.values(), strict=True))
    return write(path, schema, [sample], classes=list(classes), metadata=metadata)


@pytest.mark.parametrize(
    ("first", "second", "message", "remedy", "label"),
    [
        ((LABEL, "ab"), (LABEL, ""), "has no class names", {"renumber": []}, 1),
        ((LABEL, "aab"), (LABEL, "ba"), 'two classes have the name "a"', {"renumber": []}, 1),
        ((LABEL | MASK, "ab"), (LABEL, "ba"), r'fields=\["label"\]', {"fields": ["label"]}, 0),
        (
            (LABEL | MASK, "ab"),
            (LABEL | MASK, "ba"),
            r'not, use renumber=\["label"\]',
            {"renumber": ["label"]},
            0,
        ),
        (
            (LABEL | {"xy": [3, 4]}, "ab"),
            (LABEL | {"xy": [3, 4]}, "ba"),
            'columns of field "xy"',
            {"renumber": ["label"]},
            0,
        ),
        (
            (LABEL | MASK, "ab"),
            (LABEL | {"wide": MASK["mask"]}, "ab"),
            r"uint8 .* in datasets\[0\], but mask of uint16",
            {"fields": ["label"]},
            1,
        ),
        (
            (LABEL | POINTS, "ab", {"flip_index": [0, 1]}),
            (LABEL | POINTS, "ab", {"flip_index": [1, 0]}),
            "have different flip_index",
            {"fields": ["label"]},
            1,
        ),
    ],
)
def test_a_guess_is_refused_and_the_remedy_works(tmp_path, first, second, message, remedy, label):
    a, b = tiny(tmp_path / "a", *first), tiny(tmp_path / "b", *second)
    with pytest.raises(ValueError, match=message):
        a + b
    joined = dlcache.concat([a, b], **remedy)
    assert joined.targets == [1, label]
    for name in joined.fields.keys() - {"label"}:
        assert np.array_equal(joined[1][name], b[0][name])


def test_what_agrees_needs_no_option(tmp_path):
    a = tiny(tmp_path / "a", LABEL | MASK, "aab", {"site": 1, "unit": "m"})
    b = tiny(tmp_path / "b", LABEL | MASK, "aabc", {"site": 2, "unit": "m"})
    assert ((a + b).classes, (a + b).metadata) == (list("aabc"), {"unit": "m"})
    assert contents(a + b) == contents([*a, *b])


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda a: dlcache.concat([]), "at least one dataset"),
        (lambda a: dlcache.concat(a, a), "a list of datasets"),
        (lambda a: a + [1], "Dataset, not list"),  # noqa: RUF005
        (lambda a: dlcache.concat([a, a], [1]), "1 entry for 2 datasets"),
        (lambda a: dlcache.concat([a, a], [1, -1]), "not negative"),
        (lambda a: dlcache.concat([a, a], [0, 0]), "above 0"),
        (lambda a: dlcache.concat([a, a[:0]], [1, 1]), "is empty"),
        (lambda a: dlcache.concat([a, a], [1, 1e-12]), "samplers.Weighted"),
        (lambda a: dlcache.concat([a], classes=["dog"]), '"cat", which is missing from'),
        (lambda a: dlcache.concat([a], renumber=["labels"]), 'renumber names "labels"'),
        (lambda a: dlcache.concat([a], classes=CLASSES, renumber=["boxes"]), "not a label"),
        (lambda a: dlcache.concat([a], fields=[]), "at least one field"),
        (lambda a: a + views.Windows(a, 8), "only one of .* is a view"),
        (lambda a: views.Windows(a, 8) + views.Windows(a, 8, fill=9), "fill"),
    ],
)
def test_a_mistake_is_named(parts, act, message):
    with pytest.raises((ValueError, TypeError), match=message):
        act(parts[0])
