"""Pixels against torchvision v2, on noise, which is the hardest picture to agree on."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import image_dataset, noise
from torchvision.transforms import InterpolationMode, v2

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

SIZES = [(256, 341), (375, 256), (64, 48), (1, 1), (1, 700), (33, 2), (700, 900)]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    rng = np.random.default_rng(0)
    forms = [("uint8", c) for c in (1, 2, 3, 4, 5)] + [("uint16", 3), ("int16", 1), ("float32", 2)]
    return {
        (dtype, channels): image_dataset(
            tmp_path_factory.mktemp("noise"), [noise(rng, (*s, channels), dtype) for s in SIZES]
        )
        for dtype, channels in forms
    }


def pairs(data, steps, memory_format="contiguous", in_floats=False):
    """Each image through the steps, as ours and as torchvision's. `steps` takes either module."""
    loader = DataLoader(data, transforms=steps(T), memory_format=memory_format, num_workers=0)
    for sample, batch in zip(data, loader, strict=True):
        image = torch.from_numpy(sample["image"]).permute(2, 0, 1)
        yield batch["image"][0], v2.Compose(steps(v2))(image.float() if in_floats else image)


def assert_close(ours, theirs, largest, mean=None):
    assert ours.shape == theirs.shape
    difference = (ours.double() - theirs.double()).abs()
    assert difference.max() <= largest
    assert mean is None or difference.numel() < 500 or difference.mean() <= mean


EXACT = {
    "centre": lambda m: [m.CenterCrop((31, 40))],
    "centre with padding": lambda m: [m.CenterCrop(301)],
    "horizontal flip": lambda m: [m.RandomHorizontalFlip(1)],
    "both flips and a crop": lambda m: [
        m.RandomVerticalFlip(1),
        m.CenterCrop((20, 45)),
        m.RandomHorizontalFlip(1),
    ],
    "no flip": lambda m: [m.RandomHorizontalFlip(0), m.RandomVerticalFlip(0)],
    "nearest": lambda m: [m.Resize((50, 333), InterpolationMode.NEAREST)],
    "nearest exact": lambda m: [m.Resize((224, 19), InterpolationMode.NEAREST_EXACT)],
}


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
def test_steps_that_only_move_pixels_are_exact(datasets, name, memory_format):
    for data in datasets.values():
        for ours, theirs in pairs(data, EXACT[name], memory_format, in_floats=True):
            assert_close(ours, theirs, 0)


@pytest.mark.parametrize("size", [(224, 224), (17, 400), (300, 5)])
@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_bilinear_uint8_is_within_three_levels(datasets, size, antialias, channels):
    data = datasets["uint8", channels]
    for ours, theirs in pairs(data, lambda m: [m.Resize(size, antialias=antialias)]):
        assert ours.dtype == torch.uint8
        assert_close(ours, theirs, 3, mean=0.5)


@pytest.mark.parametrize("size", [(224, 224), (17, 400), (300, 5)])
@pytest.mark.parametrize(
    ("mode", "antialias"), [("bicubic", True), ("bicubic", False), ("lanczos", True)]
)
def test_overshooting_filters_differ_only_in_which_axis_is_clipped_first(
    datasets, size, mode, antialias
):
    def steps(m):
        if m is T:
            return [T.Resize(size, mode, antialias=antialias)]
        resize = v2.Resize(size[::-1], InterpolationMode(mode), antialias=antialias)
        return [lambda image: resize(image.mT.clone(memory_format=torch.contiguous_format)).mT]

    for channels in (1, 3, 4):
        for ours, theirs in pairs(datasets["uint8", channels], steps):
            assert_close(ours, theirs, 3, mean=0.5)


@pytest.mark.parametrize("mode", [InterpolationMode.BILINEAR, InterpolationMode.BICUBIC])
@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize(
    ("form", "largest"), [(("uint16", 3), 13), (("int16", 1), 13), (("float32", 2), 1e-3)]
)
def test_resized_deep_images_keep_their_precision(datasets, mode, antialias, form, largest):
    def steps(m):
        return [m.Resize((100, 270), mode, antialias=antialias)]

    for ours, theirs in pairs(datasets[form], steps, in_floats=True):
        if not ours.is_floating_point():
            theirs = theirs.clamp(torch.iinfo(ours.dtype).min, torch.iinfo(ours.dtype).max)
        assert_close(ours, theirs, largest)


@pytest.mark.parametrize(
    "arguments", [{"size": 37}, {"size": 40, "max_size": 55}, {"size": None, "max_size": 800}]
)
def test_resizing_by_one_side_gives_the_same_size(datasets, arguments):
    data = datasets["uint8", 3].subset([0, 1, 2, 3, 5, 6])
    for ours, theirs in pairs(data, lambda m: [m.Resize(**arguments)]):
        assert_close(ours, theirs, 3)


SIDES = st.tuples(st.integers(1, 90), st.integers(1, 90))
STEP = st.one_of(
    st.builds(lambda s, a: lambda m: m.Resize(s, antialias=a), SIDES, st.booleans()),
    st.builds(lambda s: lambda m: m.CenterCrop(s), SIDES),
    st.just(lambda m: m.RandomHorizontalFlip(1)),
    st.just(lambda m: m.RandomVerticalFlip(1)),
)


@given(st.lists(STEP, min_size=2, max_size=5))
def test_any_chain_in_one_pass_equals_its_steps_one_by_one(datasets, chain):
    for form, largest in [(("float32", 2), 1e-3), (("uint8", 3), 3)]:
        data = datasets[form].subset([0, 2, 3, 5])
        for ours, theirs in pairs(data, lambda m: [step(m) for step in chain], in_floats=True):
            assert_close(ours, theirs, largest)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize(
    ("padding", "size"), [(4, (72, 56)), ([3, 9], (82, 54)), ([1, 2, 3, 4], (70, 52))]
)
def test_a_random_crop_pads_as_torchvision_does(datasets, mode, padding, size):
    def steps(m):
        fill = (1, 128, 255) if mode == "constant" else 0
        return [m.RandomCrop(size, padding, fill=fill, padding_mode=mode)]

    [(ours, theirs)] = pairs(datasets["uint8", 3].subset([2]), steps)
    assert_close(ours, theirs, 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("stored", ["uint8", "uint16"])
def test_casting_and_normalising_round_once(datasets, dtype, memory_format, stored):
    def steps(m):
        cast = m.ToDtype(dtype if m is T else torch.float32, scale=True)
        return [cast, m.Normalize(MEAN, STD)]

    for ours, theirs in pairs(datasets[stored, 3], steps, memory_format):
        assert ours.dtype == dtype
        torch.testing.assert_close(ours.float(), theirs, rtol=torch.finfo(dtype).eps / 2, atol=1e-6)


def test_padding_after_normalising_is_zero_to_half_a_level(datasets):
    def steps(m):
        return [m.ToDtype(torch.float32, scale=True), m.Normalize(MEAN, STD), m.CenterCrop(70)]

    for ours, theirs in pairs(datasets["uint8", 3], steps):
        assert_close(ours, theirs, 0.5 / 255 / min(STD))


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_a_batch_has_the_memory_format_asked_for(photos, memory_format):
    steps = [T.Resize((20, 30))]
    images = DataLoader(photos, 4, transforms=steps, memory_format=memory_format).peek()["image"]
    assert images.shape == (4, 3, 20, 30)
    assert images.is_contiguous(memory_format=memory_format)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: T.Resize(0), ValueError, "Resize: size must be from 1"),
        (lambda: T.Resize(2.5), TypeError, "Resize: size must be an integer"),
        (lambda: T.Resize(9, "cubic"), ValueError, 'interpolation must be one of.*"cubic"'),
        (lambda: T.CenterCrop((1, 2, 3)), ValueError, r"\(height, width\) pair"),
        (lambda: T.RandomResizedCrop(9, scale=(1, 0.5)), ValueError, r"scale must be a \(min, max"),
        (lambda: T.RandomHorizontalFlip(50), ValueError, "p must be from 0 to 1"),
        (lambda: T.ToDtype("int32"), ValueError, "float32, float16 or bfloat16"),
        (lambda: T.Normalize(0, 0), ValueError, "std cannot be 0"),
        (lambda: T.Normalize(float("nan"), 1), ValueError, "Normalize"),
    ],
)
def test_a_wrong_parameter_is_refused_at_once(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([T.Normalize(MEAN, STD)], "Put ToDtype"),
        ([T.ToDtype("float32"), T.Normalize((0, 1), 1)], "2 values.*3 channels"),
        ([T.RandomCrop(9, 1, fill=300)], "fill is 300, which is outside the range"),
        ([T.ToDtype("bfloat16")], "NumPy has no bfloat16"),
    ],
)
def test_steps_that_do_not_suit_the_images_are_refused_by_the_loader(photos, steps, message):
    with pytest.raises(ValueError, match=message):
        dlcache.Loader(photos, transforms=steps)
