"""Steps of other libraries, and plain functions, at their place among the native ones."""

import functools
import json
import random

import albumentations as A
import numpy as np
import pytest
import torch
from albumentations.pytorch import ToTensorV2
from PIL import Image, ImageFilter, ImageOps
from samples import contents, image_dataset, noise
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.25, 0.3)


@pytest.fixture
def few(photos):
    return photos.subset(range(12))


def edges(image):
    return image.filter(ImageFilter.FIND_EDGES)


def images_of(loader):
    return torch.cat([batch["image"] for batch in loader])


def by_torchvision(data, transform):
    return torch.stack([transform(Image.fromarray(data[i]["image"])) for i in range(len(data))])


@pytest.mark.parametrize("codec", ["raw", "zstd"])
@pytest.mark.parametrize("cache", ["ram", "disk"])
def test_a_python_step_between_native_ones_gives_what_the_compose_does(photo_caches, codec, cache):
    data = dlcache.Dataset(photo_caches[codec], cache=cache)
    steps = v1.Compose([v1.CenterCrop(32), edges, v1.ToTensor(), v1.Normalize(MEAN, STD)])
    loader = DataLoader(data, 16, transforms=steps)
    assert loader.steps() == [
        ("CenterCrop", "native"),
        ("edges", "python"),
        ("ToTensor", "native"),
        ("Normalize", "native"),
    ]
    torch.testing.assert_close(images_of(loader), by_torchvision(data, steps))


class OwnCrop(v1.CenterCrop):
    def forward(self, image):
        return ImageOps.invert(super().forward(image))


@pytest.mark.parametrize(
    "steps",
    [
        [OwnCrop(20), v1.ToTensor()],
        [v1.CenterCrop(20), v1.ToTensor(), lambda x: x.flip(0).view(3, 10, 40), v1.CenterCrop(8)],
        [v1.CenterCrop(20), lambda x: x.convert("L"), v1.ToTensor(), v1.Normalize(0.5, 0.5)],
        [v1.CenterCrop(20), lambda x: x.convert("HSV"), v1.ToTensor()],
        [v1.CenterCrop(20), lambda x: np.float32(x) * 2, v1.ToTensor()],
        [v1.CenterCrop(20), v1.ToTensor(), lambda x: x * 3, v1.ColorJitter((1.5, 1.5))],
        [v1.CenterCrop(20), v1.ToTensor(), torch.flatten],
        [v1.CenterCrop(20), v1.ToTensor(), lambda x: x.double()],
        [v1.CenterCrop(20), v1.ToTensor(), lambda x: x.bfloat16()],
        [v1.CenterCrop(20), v1.ToTensor(), lambda x: x.permute(1, 2, 0)],
        [v2.ToImage(), v2.CenterCrop(20), v2.Lambda(lambda x: 255 - x, tv_tensors.Image)],
        [
            v2.CenterCrop(20),
            edges,
            v2.PILToTensor(),
            v2.GaussianNoise(0.1, 0),
            v2.ToDtype(torch.float32, True),
        ],
        [v1.CenterCrop(20), v1.RandomApply([edges, v1.RandomInvert(1)], 1), v1.ToTensor()],
        [v1.CenterCrop(20), v1.ToTensor(), v1.RandomChoice([torch.sqrt, torch.sqrt])],
    ],
)
def test_each_step_is_given_the_form_that_it_would_have_had(few, steps):
    expected = by_torchvision(few, v1.Compose(steps))
    torch.testing.assert_close(images_of(DataLoader(few, 5, transforms=steps)), expected)


def test_transforms_may_be_one_step_or_a_compose_of_any_library(few):
    expected = contents(DataLoader(few, 5, transforms=[T.CenterCrop(20)]))
    for given in (
        T.CenterCrop(20),
        T.Compose([T.CenterCrop(20)]),
        v1.CenterCrop(20),
        v2.Compose([v2.CenterCrop(20)]),
        T.Compose([v1.Compose([v1.CenterCrop(20)])]),
    ):
        loader = DataLoader(few, 5, transforms=given)
        assert (contents(loader), loader.steps()) == (expected, [("CenterCrop", "native")])


@pytest.mark.filterwarnings("ignore:Using lambda")
def test_albumentations_steps_take_arrays_and_mix_with_torchvisions(few):
    first = A.Compose([A.Crop(0, 0, 20, 24), A.Lambda(image=lambda x, **_: x // 2)])
    expected = [ToTensorV2()(**first(image=sample["image"]))["image"] for sample in few]
    loader = DataLoader(few, 5, transforms=[first, ToTensorV2()])
    assert torch.equal(images_of(loader), torch.stack(expected))
    loader = DataLoader(few, 5, transforms=[first, v2.GaussianNoise(0.1, 0)])
    assert torch.equal(
        images_of(loader), torch.stack([v2.GaussianNoise(0.1, 0)(x) for x in expected])
    )


def test_a_function_is_given_an_array_by_the_loader_that_has_no_tensors(few):
    loader = dlcache.Loader(few, 12, transforms=[T.CenterCrop(8), lambda x: x[::-1, :, :1]])
    plain = dlcache.Loader(few, 12, transforms=[T.CenterCrop(8)]).peek()["image"]
    np.testing.assert_array_equal(loader.peek()["image"], plain[:, :1, ::-1])


def test_a_last_step_may_return_several_crops(few):
    crop = v1.Compose([v1.CenterCrop(10), v1.ToTensor()])
    steps = v1.Compose([v1.CenterCrop(20), lambda x: (crop(x), {"edges": crop(edges(x)), "n": 2})])
    samples = [steps(Image.fromarray(sample["image"])) for sample in few]
    batch = DataLoader(few, 12, transforms=steps).peek()
    assert list(batch) == ["image", "label", "index"]
    torch.testing.assert_close(batch["image"], torch.utils.data.default_collate(samples))


class Jitter:
    """Writes a draw from every kind of generator into the image."""

    def __init__(self):
        self.own = np.random.default_rng(), random.Random(), torch.Generator()
        self.hidden = A.GaussNoise(p=1)

    def __call__(self, _):
        draws = [
            random.random(),
            np.random.rand(),  # noqa: NPY002
            torch.rand(()).item(),
            self.own[0].random(),
            self.own[1].random(),
            torch.rand((), generator=self.own[2]).item(),
            self.hidden(image=np.full((8, 8, 3), 0.5, np.float32))["image"].mean(),
        ]
        return torch.tensor(draws, dtype=torch.float32).view(1, 1, -1)


def test_draws_depend_on_the_position_and_not_on_the_workers(few):
    def run(**options):
        loader = DataLoader(few, transforms=[T.CenterCrop(8), Jitter()], **options)
        return torch.cat([images_of(loader), images_of(loader)]).flatten(1)

    draws = run(batch_size=4, seed=1, num_workers=0)
    assert len(draws.unique()) == draws.numel() == 24 * 7
    assert torch.equal(run(batch_size=3, seed=1, num_workers=3), draws)
    assert torch.equal(run(batch_size=4, seed=1, persistent_workers=False), draws)
    assert not torch.isin(run(batch_size=4, seed=2), draws).any()


SHARED = np.random.default_rng(0)


class Base:
    of_class = np.random.default_rng(0)

    def draw(self, *, default=np.random.default_rng(0)):  # noqa: B008
        return [self.of_class.random(), default.random(), *[SHARED.random() for _ in range(1)]]


class Slots:
    __slots__ = ("generator",)


class Hiding(Base):
    def __init__(self):
        self.slots, self.late = Slots(), None
        self.slots.generator = np.random.default_rng(0)
        inner = np.random.default_rng(0)
        self.inner = A.Lambda(
            image=functools.partial(lambda _, **__: np.array([[[inner.random()]]]))
        )

    def __call__(self, _):
        self.late = self.late or np.random.default_rng(0)
        inner = self.inner(image=np.zeros((1, 1, 1)))["image"].item()
        return np.array([*self.draw(), self.slots.generator.random(), self.late.random(), inner])


def test_generators_are_seeded_wherever_a_step_keeps_them(few):
    one, three = (
        images_of(DataLoader(few, 4, seed=0, transforms=Hiding(), num_workers=n)) for n in (1, 3)
    )
    assert torch.equal(one, three)
    assert len(one.unique()) == 12 * 6


@pytest.mark.parametrize(
    "first",
    [[v2.ToImage(), A.GaussNoise(p=1)], [edges], [A.GaussNoise(p=1)], [v1.RandomOrder([edges])]],
)
def test_a_step_of_v2_is_never_given_a_form_that_it_would_pass_over(few, first):
    steps = [T.CenterCrop(8), *first, v2.ToDtype(torch.float32, scale=True)]
    images = DataLoader(few, 4, transforms=steps).peek()["image"]
    assert (images.dtype, images.shape) == (torch.float32, (4, 3, 8, 8))
    assert 0.5 < images.max() <= 1


def test_resuming_is_exact_and_leaves_the_programs_generators_alone(few):
    def make():
        return DataLoader(few, 4, shuffle=True, seed=3, transforms=[T.RandomCrop(8), Jitter()])

    before = torch.get_rng_state()
    loader, resumed = make(), make()
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    assert contents(resumed) + contents(resumed) == contents(batches) + contents(loader)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "around",
    [
        lambda step: [T.CenterCrop(16), step, T.Mosaic(12), T.CenterCrop(16)],
        lambda step: [T.CenterCrop(16), step, T.MixBatch(num_classes=50), T.RandomCrop(9)],
        lambda step: [T.CenterCrop(16), T.MixBatch(num_classes=50), step],
        lambda step: [T.RandomCrop(16), T.RandomApply([step]), T.RandomHorizontalFlip()],
        lambda step: [T.RandomCrop(16), T.RandomChoice([step, T.RandomVerticalFlip()])],
        lambda step: [T.MultiView([[T.RandomCrop(16), step], [T.RandomCrop(16)]])],
    ],
)
@pytest.mark.parametrize("cache", ["ram", "disk"])
def test_a_python_step_works_among_mixing_choices_and_views(photo_caches, around, cache):
    data = dlcache.Dataset(photo_caches["raw"], cache=cache).subset(range(12))
    fields = ["image"] if "Mosaic" in repr(around(abs)) else None

    def run(step):
        return contents(DataLoader(data, 6, seed=0, transforms=around(step), fields=fields))

    assert run(ImageOps.invert) == run(T.RandomInvert(1))


def test_all_frames_of_a_clip_get_the_same_draws(tmp_path):
    schema = {"image": dlcache.fields.Image(), "video": dlcache.fields.Array("int64", ())}
    with dlcache.Writer(tmp_path, schema) as out:
        for i in range(8):
            out.add({"image": np.zeros((4, 4, 3), np.uint8), "video": i // 4})
    clips = dlcache.views.Clips(dlcache.Dataset(tmp_path), 4)
    draws = DataLoader(clips, 2, transforms=Jitter()).peek()["image"]
    assert (draws == draws[:, :1]).all()
    assert not torch.equal(draws[0], draws[1])
    with pytest.raises(ValueError, match="clips are loaded with a collate_fn"):
        DataLoader(clips, 2, transforms=lambda x: (x, 1), collate_fn=list)


def test_new_transforms_get_new_workers_and_a_configuration_needs_them_again(few):
    loader = DataLoader(few, 12, transforms=[T.CenterCrop(8), ImageOps.invert], output="image")
    inverted = loader.peek()
    steps = [T.CenterCrop(8), ImageOps.mirror]
    loader.set_transforms(steps)
    assert torch.equal(loader.peek(), 255 - inverted.flip(-1))

    config = json.loads(json.dumps(loader.config()))
    with pytest.raises(ValueError, match="Pass transforms= to from_config"):
        DataLoader.from_config(config, few)
    assert torch.equal(DataLoader.from_config(config, few, transforms=steps).peek(), loader.peek())


def test_workers_that_do_not_persist_see_a_step_as_it_is_in_each_epoch(few):
    level = [1]
    steps = [v1.CenterCrop(4), lambda x: x.point(lambda _: level[0])]
    loader = DataLoader(few, 6, transforms=steps, persistent_workers=False)
    next(iter(loader))
    for level[0] in (2, 3):
        steps[0].size = level * 2
        images = images_of(loader)
        assert images.unique().tolist() == [images.shape[-1]] == level


def test_statistics_name_the_python_step_that_costs_most(few):
    def laborious(image):
        for _ in range(20):
            image = image.filter(ImageFilter.MedianFilter(5))
        return image

    loader = DataLoader(few, 2, transforms=[T.CenterCrop(32), edges, laborious], num_workers=0)
    list(loader)
    seconds = loader.stats()["seconds"]["transforms"]
    assert seconds["laborious (Python)"] > seconds["edges (Python)"] > 0
    assert "largest cost is laborious (Python)" in loader.stats()["verdict"]


def test_images_of_any_size_and_depth_pass_through(tmp_path):
    rng = np.random.default_rng(0)
    images = [noise(rng, (side, side + 1, 5), "uint16") for side in (3, 900, 1, 40)]
    data = image_dataset(tmp_path, images)
    loader = dlcache.Loader(data, transforms=lambda x: np.tile(x, (2, 1, 1)))
    for batch, image in zip(loader, images, strict=True):
        np.testing.assert_array_equal(
            batch["image"][0], np.tile(image, (2, 1, 1)).transpose(2, 0, 1)
        )


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"transforms": [T.CenterCrop(8), 3]}, TypeError, "must be callable"),
        ({"transforms": "crop"}, TypeError, "one transform, a list or a Compose"),
        ({"transforms": lambda x: None}, TypeError, "lambda: .* NoneType, which cannot be batched"),
        ({"transforms": [lambda x: 1, T.CenterCrop(8)]}, ValueError, "CenterCrop needs an image"),
        ({"transforms": edges, "matrix": True}, ValueError, "no matrix describes"),
        ({"transforms": edges, "fields": ["label"]}, ValueError, "none of the loaded fields"),
        ({"transforms": T.RandomApply([ImageOps.grayscale])}, ValueError, "its number of channels"),
        ({"transforms": v2.CutMix(num_classes=3)}, ValueError, "in collate_fn, or use"),
        ({"transforms": [T.PadBatch(), edges]}, ValueError, "edges may move pixels"),
        (
            {"transforms": [v2.Lambda(edges, tv_tensors.Image), v2.ToImage()]},
            ValueError,
            "would skip the Pillow image",
        ),
        ({"transforms": [v1.Normalize(MEAN, STD)]}, TypeError, "Tensor"),
    ],
)
def test_steps_that_cannot_work_are_refused_when_the_loader_is_made(few, options, error, words):
    with pytest.raises(error, match=words):
        DataLoader(few, 4, **options)
