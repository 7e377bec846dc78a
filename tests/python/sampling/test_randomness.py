"""Shuffles and random parameters, by seeded statistical tests."""

import numpy as np
import pytest
import torch
from samples import image_dataset
from scipy import stats
from torchvision.transforms import v2

import dlcache
from dlcache import fields
from dlcache import transforms as T

DRAWS = 4000
LEVEL = 1e-3


def coordinates(path, height, width):
    """One image whose pixels hold their own row and column, counted from 1, repeated."""
    image = np.indices((height, width), "uint16").transpose(1, 2, 0) + 1
    return image_dataset(path, [image]).subset([0] * DRAWS)


def draw(data, *steps):
    return dlcache.Loader(data, DRAWS, transforms=steps, seed=1).peek()["image"].astype(int)


@pytest.mark.parametrize(
    ("height", "width", "arguments"),
    [(40, 53, {}), (50, 6, {}), (30, 30, {"scale": (0.5, 0.9), "ratio": (0.3, 1.1)})],
)
def test_random_resized_crops_have_torchvisions_distribution(tmp_path, height, width, arguments):
    step = T.RandomResizedCrop(54, interpolation="nearest-exact", **arguments)
    images = draw(coordinates(tmp_path, height, width), step)
    first, last = images[:, :, 0, 0], images[:, :, -1, -1]
    ours = np.c_[first - 1, last - first + 1]
    torch.manual_seed(0)
    reference, image = v2.RandomResizedCrop(54, **arguments), torch.empty(1, height, width)
    drawn = [reference.make_params([image]) for _ in range(DRAWS)]
    theirs = np.array([[p["top"], p["left"], p["height"], p["width"]] for p in drawn])

    def measures(crops):
        return [*crops.T, crops[:, 2] * crops[:, 3], crops[:, 2] / crops[:, 3]]

    for one, other in zip(measures(ours), measures(theirs), strict=True):
        assert stats.ks_2samp(one, other, method="asymp").pvalue > LEVEL


@pytest.mark.parametrize(
    "arguments", [{"size": 4}, {"size": (6, 7), "padding": 2}, {"size": 8, "pad_if_needed": True}]
)
def test_random_crops_have_torchvisions_distribution(tmp_path, arguments):
    data = coordinates(tmp_path, 6, 9)
    ours = draw(data, T.RandomCrop(**arguments))
    torch.manual_seed(0)
    reference = v2.RandomCrop(**arguments)
    image = torch.from_numpy(data[0]["image"].astype(int)).permute(2, 0, 1)
    theirs = np.array([reference(image).numpy() for _ in range(DRAWS)])
    _, which = np.unique(np.r_[ours, theirs], axis=0, return_inverse=True)
    table = stats.contingency.crosstab(np.repeat([0, 1], DRAWS), which.ravel()).count
    assert table.min() > 0
    assert stats.chi2_contingency(table).pvalue > LEVEL


def test_flips_have_their_own_probabilities_and_are_independent(tmp_path):
    steps = T.RandomVerticalFlip(0.2), T.RandomHorizontalFlip()
    corner = draw(coordinates(tmp_path, 2, 2), *steps)[:, :, 0, 0] - 1
    counts = np.bincount(2 * corner[:, 0] + corner[:, 1])
    assert stats.chisquare(counts, DRAWS * np.array([0.4, 0.4, 0.1, 0.1])).pvalue > LEVEL


def test_all_images_of_a_sample_share_one_draw(tmp_path):
    image = np.indices((20, 20), "uint8").transpose(1, 2, 0)
    schema = dict.fromkeys(["left", "right"], fields.Image(channels=2))
    with dlcache.Writer(tmp_path, schema) as out:
        out.add_batch(dict.fromkeys(schema, np.stack([image] * 8)))
    batch = dlcache.Loader(
        dlcache.Dataset(tmp_path), 8, transforms=[T.RandomCrop(5)], seed=0
    ).peek()
    assert np.array_equal(batch["left"], batch["right"])
    assert len(np.unique(batch["left"], axis=0)) > 1


@pytest.fixture(scope="module")
def sorted_by_class(tmp_path_factory):
    path = tmp_path_factory.mktemp("sorted")
    with dlcache.Writer(path, {"label": fields.Label()}) as out:
        out.add_batch({"label": np.repeat(np.arange(10), 1280)})
    return dlcache.Dataset(path)


def test_batches_of_class_sorted_data_are_neither_clumped_nor_too_even(sorted_by_class):
    loader = dlcache.Loader(sorted_by_class, 128, shuffle=True, seed=0)
    tables = ([np.bincount(b["label"], minlength=10) for b in loader] for _ in range(40))
    chances = [stats.chi2_contingency(table).pvalue for table in tables]
    assert stats.kstest(chances, "uniform").pvalue > LEVEL


def test_neighbours_epochs_and_seeds_are_unrelated(sorted_by_class):
    def epochs(seed):
        loader = dlcache.Loader(sorted_by_class, len(sorted_by_class), shuffle=True, seed=seed)
        return [next(iter(loader))["label"] for _ in range(2)]

    (first, second), (other, _) = epochs(0), epochs(1)
    for one, two in [(first[1:], first[:-1]), (first, second), (first, other), (second, other)]:
        assert stats.chi2_contingency(stats.contingency.crosstab(one, two).count).pvalue > LEVEL


def test_the_global_generator_decides_a_seed_that_is_not_given(sorted_by_class):
    from dlcache.torch import DataLoader

    def seeds(start):
        torch.manual_seed(start)
        return [DataLoader(sorted_by_class).config()["seed"] for _ in range(2)]

    assert seeds(5) == seeds(5)
    assert len({*seeds(5), *seeds(6)}) == 4
