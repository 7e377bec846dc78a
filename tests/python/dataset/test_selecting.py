"""Slices, keys, targets and random splits."""

import collections
import pickle

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dlcache
from dlcache import fields

SIZE = 240
LABELS = np.repeat([2, 0, 1, 3], [150, 60, 23, 7])
PATIENTS = np.random.default_rng(0).integers(60, size=SIZE)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows")
    schema = {"row": fields.Array("int64"), "label": fields.Label(), "patient": fields.Text()}
    with dlcache.Writer(path, schema, classes=list("abcd")) as out:
        for row in range(SIZE):
            sample = {"row": row, "label": LABELS[row], "patient": f"p{PATIENTS[row]}"}
            out.add(sample, key=f"키/{row}" if row else None)
    return dlcache.Dataset(path)


def rows_of(parts):
    return [part.column("row").tolist() for part in parts]


@given(st.slices(SIZE))
@settings(max_examples=40)
def test_a_slice_has_the_samples_of_a_lists_slice(rows, chosen):
    assert rows[chosen].column("row").tolist() == list(range(SIZE))[chosen]


def test_a_key_leads_to_its_sample(rows):
    assert [rows.index(rows.key(i)) for i in range(1, SIZE)] == list(range(1, SIZE))
    assert rows[::-1].index("키/239") == 0
    assert pickle.loads(pickle.dumps(rows)).index("키/7") == 7
    assert "키/7" in rows
    assert "키/7" not in rows[8:]
    assert rows.subset([5, 6, 5]).find("키/5") == [0, 2]
    with pytest.raises(ValueError, match="2 samples have the key"):
        rows.subset([5, 6, 5]).index("키/5")
    with pytest.raises(ValueError, match="no sample has the key ''"):
        rows.index("")
    with pytest.raises(TypeError, match=r"index\(\) to look up a key"):
        rows["키/7"]


def test_targets_and_class_to_idx_are_those_of_image_folder(source, cache):
    for name in ["dog/1.png", "cat/2.png", "cat/1.png", "ant/9.png"]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(source / name)
    dlcache.build(source, cache, quiet=True)
    data, folder = dlcache.Dataset(cache), torchvision.datasets.ImageFolder(source)
    assert (data.targets, data.class_to_idx) == (folder.targets, folder.class_to_idx)
    assert data[2:].targets == pickle.loads(pickle.dumps(data)).targets[2:] == folder.targets[2:]
    with pytest.raises(TypeError, match="targets is read-only"):
        data.targets[0] = 1
    with pytest.raises(AttributeError, match="cannot be assigned"):
        data.targets = [0] * 4


def test_a_dataset_without_a_label_for_each_sample_has_no_targets(cache):
    with dlcache.Writer(cache, {"categories": fields.Label(per_instance=True)}) as out:
        out.add({"categories": [1, 2]})
    assert not hasattr(dlcache.Dataset(cache), "targets")


@pytest.mark.parametrize("lengths", [[0.8, 0.2], [1 / 7] * 7, [0.33, 0.33, 0.34], [200, 0, 40]])
@pytest.mark.parametrize("stratify", [None, "label"])
def test_a_split_has_each_sample_once_in_parts_of_torchs_sizes(rows, lengths, stratify):
    parts = rows_of(rows.split(lengths, seed=3, stratify=stratify))
    expected = torch.utils.data.random_split(range(SIZE), lengths)
    assert list(map(len, parts)) == list(map(len, expected))
    assert sorted(row for part in parts for row in part) == list(range(SIZE))
    assert all(part == sorted(part) for part in parts)


def test_a_seed_gives_the_same_parts_in_every_release(rows):
    some = rows[140:160]
    assert rows_of(some.split([16, 4]))[1] == [141, 145, 151, 154]
    assert rows_of(some.split([16, 4], seed=1, stratify="label"))[1] == [146, 147, 152, 159]
    assert rows_of(some.split([16, 4], seed=2, groups=np.arange(20) // 2))[1] == [
        140,
        141,
        150,
        151,
    ]


@pytest.mark.parametrize("options", [{}, {"stratify": LABELS}, {"groups": np.arange(SIZE) // 2}])
def test_over_many_seeds_every_sample_is_as_likely_to_be_held_out(rows, options):
    held = [rows_of(rows.split([0.75, 0.25], seed=seed, **options))[1] for seed in range(200)]
    counts = np.bincount(np.concatenate(held), minlength=SIZE)
    assert 25 < counts.min() <= counts.max() < 78  # 50, give or take 4.5 deviations.


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.7, 0.2, 0.1], [0.2] * 5])
def test_stratifying_gives_each_part_its_share_of_each_class(rows, shares):
    for seed in range(10):
        parts = rows.split(shares, seed=seed, stratify="label")
        counts = np.array([np.bincount(part.targets, minlength=4) for part in parts])
        assert abs(counts - np.outer(shares, np.bincount(LABELS))).max() < len(shares) - 1
    names = np.array(list("wxyz"))[LABELS]
    assert rows_of(rows.split(shares, seed=9, stratify=names)) == rows_of(parts)
    assert rows_of(rows.split(shares, seed=9, stratify=np.eye(4)[LABELS])) == rows_of(parts)


@pytest.mark.parametrize("stratify", [None, "label"])
def test_a_group_stays_in_one_part(rows, stratify):
    largest = max(collections.Counter(PATIENTS).values())
    for seed in range(10):
        parts = rows.split([0.6, 0.2, 0.2], seed=seed, groups="patient", stratify=stratify)
        assert sum(len(set(part.column("patient"))) for part in parts) == len(set(PATIENTS))
        assert sorted(row for part in rows_of(parts) for row in part) == list(range(SIZE))
        assert abs(len(parts[1]) - 48) <= largest * (2 if stratify else 1)


def test_groups_of_one_class_each_are_stratified(rows):
    groups = LABELS * 1000 + np.arange(SIZE) // 3
    for seed in range(10):
        held = rows.split([0.7, 0.3], seed=seed, groups=groups, stratify="label")[1]
        assert abs(np.bincount(held.targets, minlength=4) - 0.3 * np.bincount(LABELS)).max() <= 3


def test_few_groups_leave_no_part_empty(rows):
    parts = rows.split([0.9, 0.05, 0.05], groups=np.arange(SIZE) % 3)
    assert list(map(len, parts)) == [80, 80, 80]


@pytest.mark.parametrize(
    ("lengths", "options", "message"),
    [
        (0.8, {}, "a list such as"),
        ([0.8, 0.1], {}, "add up to 1, or counts that add up to 240"),
        ([1.5, -0.5], {}, "add up to 1"),
        ([0.999, 0.001], {}, "leave a subset empty"),
        ([0.5, 0.5], {"seed": -1}, "seed must be"),
        ([0.5, 0.5], {"stratify": "colour"}, "colour"),
        ([0.5, 0.5], {"stratify": [0, 1]}, "for each sample.* has 240 samples"),
        ([0.5, 0.5], {"stratify": np.linspace(0, 1, SIZE)}, "not whole numbers"),
        ([0.5, 0.5], {"groups": [7] * SIZE}, "cannot split 1 group into 2 subsets"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(rows, lengths, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rows.split(lengths, **options)
