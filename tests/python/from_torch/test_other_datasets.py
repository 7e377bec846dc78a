"""from_torch on a program's own datasets, whose transforms it finds by recording their calls."""

import collections
import random

import albumentations as A
import numpy as np
import pandas
import pytest
import timm
import torch
from albumentations.pytorch import ToTensorV2
from torch.utils.data import Dataset, TensorDataset
from torch_loaders import as_columns, assert_same, check, converted, in_python, photo
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import dlcache

SMALL = v1.Compose([v1.Resize((24, 32)), v1.ToTensor()])
CROP = v1.Compose([v1.RandomCrop(16), v1.PILToTensor()])
Sample = collections.namedtuple("Sample", "image weight")


class Own(Dataset):
    """Its `__getitem__` is `read(self, index)`."""

    def __init__(self, read, transform=SMALL, count=10, **attributes):
        self.read, self.transform, self.count = read, transform, count
        vars(self).update(attributes)

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.read(self, index)


def pair(index):
    """An image, and a mask that is its red channel."""
    image = np.array(photo(index))
    return image, image[..., 0].copy()


def with_keywords(self, index):
    image, mask = pair(index)
    return self.transform(image=image, mask=mask)


def with_v2(self, index):
    image, mask = pair(index)
    return self.transform(tv_tensors.Image(image.transpose(2, 0, 1)), tv_tensors.Mask(mask))


def converting(self, index):
    made = with_keywords(self, index)
    made["mask"][made["mask"] > 200] = 0
    return torch.from_numpy(made["image"]).permute(2, 0, 1) / 255, made["mask"][None].astype("f4")


ALBUMENTATIONS = A.Compose([A.Resize(24, 32), A.Normalize(), ToTensorV2()])
NATIVE = {
    "dict": Own(lambda s, i: {"x": s.transform(photo(i)), "name": f"n{i}", "y": torch.ones(2) * i}),
    "namedtuple": Own(lambda s, i: Sample(s.transform(photo(i)), i / 2)),
    "image alone": Own(lambda s, i: s.transform(photo(i))),
    "array": Own(lambda s, i: (s.transform(pair(i)[0]), i), v1.Compose([v1.ToPILImage(), SMALL])),
    "two in a row": Own(lambda s, i: s.last(s.transform(photo(i))), last=v1.Normalize(0.5, 0.2)),
    "albumentations": Own(with_keywords, ALBUMENTATIONS),
    "mask.long()": Own(
        lambda s, i: ((t := with_keywords(s, i))["image"], t["mask"].long()), ALBUMENTATIONS
    ),
    "conversions": Own(converting, A.Resize(24, 32)),
    "v2 with a mask": Own(with_v2, v2.Resize((24, 32))),
    "no transform": Own(lambda s, i: tuple(part[:20, :30] for part in pair(i)), None),
}


@pytest.mark.parametrize("name", NATIVE)
def test_the_transforms_run_natively_and_the_batches_are_the_originals(name):
    before = dict(vars(NATIVE[name]))
    assert in_python(check(NATIVE[name], atol=1e-5)) == []
    assert vars(NATIVE[name]) == before


@pytest.mark.parametrize("name", ["albumentations", "conversions", "v2 with a mask"])
def test_collate_fn_gets_arrays_and_tv_tensors_as_they_were(name):
    check(NATIVE[name], atol=1e-5, collate_fn=list)


def test_a_mask_follows_its_image_through_random_steps():
    steps = A.Compose([A.RandomCrop(16, 16), A.D4(), A.ChannelDropout(p=0), ToTensorV2()])
    loader, _ = converted(Own(with_keywords, steps), 10)
    first, second = *loader, *loader
    assert torch.equal(first["image"][:, 0], first["mask"])
    assert not torch.equal(first["mask"], second["mask"])


def test_several_calls_are_views_with_their_own_draws():
    def views(self, index):
        image = photo(index)
        return [self.transform(image), self.transform(image.copy())], self.whole(image), index

    loader, original = converted(Own(views, CROP, whole=SMALL), 10)
    [ours], [theirs] = loader, original
    assert in_python(loader) == []
    assert_same(ours, theirs, values=False)
    assert not torch.equal(*ours[0])
    assert_same(ours[1:], theirs[1:], atol=3 / 255)


def test_the_transforms_of_a_dataset_inside_another_are_found(root):
    inner = ImageFolder(root, SMALL, lambda label: label * 2)
    wrapper = Own(
        lambda s, i: (*s.inner[i], i), None, inner=torch.utils.data.Subset(inner, range(10))
    )
    assert in_python(check(wrapper)) == []


def with_boxes(self, index):
    image = photo(index)
    boxes = [[1.0, 2.0, 20.0, 30.0 + index]] * (index % 3 + 1)
    boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.size[::-1])
    return self.transform(image, {"boxes": boxes, "id": index})


def unless_empty(self, index):
    made = with_keywords(self, index)
    return made if made["mask"].any() else self[index + 1]


def modes(self, index):
    return self.transform(photo(index).convert({3: "L", 4: "CMYK"}.get(index, "RGB"))), index


IN_PYTHON = {
    "boxes": (Own(with_boxes, v2.Compose([v2.Resize((24, 32)), v2.ToImage()])), "on cached images"),
    "two transforms": (
        Own(lambda s, i: (s.transform(photo(i)), s.transform(photo(i + 1)))),
        "on cached images",
    ),
    "several modes": (
        Own(modes, v1.Compose([lambda image: image.convert("RGB"), SMALL])),
        "because 2 samples must be read",
    ),
    "a mean": (Own(lambda s, i: (x := s.transform(photo(i)), x.mean())), "Nothing is cached"),
    "a clamp": (Own(lambda s, i: s.transform(photo(i)).clamp(0, 0.99)), "Nothing is cached"),
    "a size": (
        Own(lambda s, i: (x := s.transform(photo(i)), x.shape[1]), v1.ToTensor()),
        "Nothing is cached",
    ),
    "a retry": (Own(unless_empty, A.Resize(24, 32), 6), "Nothing is cached"),
    "a loop": (
        Own(
            lambda s, i: [step(photo(i, (9, 9))) for step in s.transform],
            torch.nn.Sequential(v2.ToImage()),
        ),
        "does more with its transform than call it",
    ),
    "no images": (TensorDataset(torch.arange(30.0).view(10, 3), torch.arange(10)), "has no image"),
}


@pytest.mark.parametrize("name", IN_PYTHON)
def test_what_cannot_be_native_is_right_all_the_same_and_the_notice_names_it(name, capfd):
    dataset, words = IN_PYTHON[name]
    is_ragged = name in ("boxes", "a size")
    loader = check(dataset, collate_fn=as_columns if is_ragged else None)
    assert in_python(loader) == [type(dataset).__name__]
    assert words in capfd.readouterr().err


def test_work_that_only_some_samples_get_is_not_lost():
    def read(self, index):
        image = self.transform(photo(index))
        return (1 - image if index == 4 else image), index

    check(Own(read))


@pytest.mark.parametrize("way", ["seed", "state"])
def test_a_dataset_that_repeats_its_draws_for_the_mask_keeps_them_aligned(way):
    def read(self, index):
        seed, state = (random.randrange(2**31) if way == "seed" else 0), torch.get_rng_state()
        made = []
        for image in (photo(index), photo(index).getchannel(0)):
            torch.manual_seed(seed) if way == "seed" else torch.set_rng_state(state)
            made.append(self.transform(image))
        return made

    loader, _ = converted(Own(read, CROP), 10)
    (images, masks), (later, _) = *loader, *loader
    assert torch.equal(images[:, :1], masks)
    assert not torch.equal(images, later)


def test_a_random_target_transform_is_drawn_anew():
    dataset = Own(lambda s, i: (s.transform(photo(i)), s.target_transform(i)))
    dataset.target_transform = lambda label: label + random.random()
    loader, _ = converted(dataset, 10)
    (_, first), (_, second) = *loader, *loader
    assert first.long().tolist() == list(range(10))
    assert len({*first.tolist(), *second.tolist()}) == 20


def test_a_transform_with_a_generator_of_its_own_gets_other_draws_for_each_sample():
    class Shift:
        rng = None

        def __call__(self, image, label):
            return SMALL(image), label + self.rng.random()

    shift = Shift()
    shift.rng = np.random.default_rng(0)
    loader, _ = converted(Own(lambda s, i: s.transform(photo(0), 0), shift), 10)
    assert len({value for _ in range(2) for _, labels in loader for value in labels.tolist()}) == 20


@pytest.mark.parametrize(
    ("read", "words"),
    [
        (
            lambda s, i: s.transform(photo(i).rotate(random.choice([0, 180]))),
            "the input of the transform",
        ),
        (lambda s, i: s.transform(photo(i)) + torch.randn(1), "the returned value"),
        (lambda s, i: (s.transform(photo(i)), s.rng.random()), "the returned value"),
        (lambda s, i: CROP(photo(i)), "the returned value"),
    ],
)
def test_a_dataset_that_is_random_elsewhere_is_refused_with_what_to_move(read, words):
    with pytest.raises(
        dlcache.Error, match=f"{words} changes.*Move the random operations.*`transform`"
    ):
        converted(Own(read, rng=np.random.default_rng(0)))


def test_a_rare_random_step_is_not_frozen():
    def read(self, index):
        return self.transform(photo(0, (8, 8))), int(random.random() < 0.01)

    loader, _ = converted(Own(read, v1.PILToTensor(), 200), 200, options={"seed": 0})
    hits = [labels.nonzero().flatten().tolist() for _ in range(3) for _, labels in loader]
    assert len(set(map(tuple, hits))) > 1


def test_each_run_reads_the_samples_again():
    seeds = list(range(10))
    dataset = Own(lambda s, i: (s.transform(photo(seeds[i])), seeds[i]))
    check(dataset)
    seeds[4] = 40
    check(dataset)


def test_short_side_is_refused_where_labels_may_be_coordinates():
    dataset = Own(lambda s, i: (s.transform(photo(i)), torch.tensor([5, 9])), v1.ToTensor())
    with pytest.raises(ValueError, match="may depend on the image size"):
        converted(dataset, options={"short_side": 30})


def test_a_dataset_that_tries_another_sample_after_any_error_does_not_loop():
    def read(self, index):
        while True:
            try:
                return self.transform(photo(index)).view(3, 24, 32), index
            except BaseException:
                index = (index + 1) % 10

    check(Own(read))


RNG = np.random.default_rng(0)


def test_a_global_generator_that_seldom_matters_is_noticed():
    class Seldom(Own):
        def __getitem__(self, index):
            return self.transform(photo(index)), RNG.random() < 1e-9

    assert in_python(check(Seldom(None))) == ["Seldom"]


def test_a_table_of_labels_is_followed_and_timms_dataset_is_native(root, capfd):
    frame = pandas.DataFrame({"name": list("abcdefghij"), "age": np.arange(10.0)})
    dataset = Own(lambda s, i: (s.transform(photo(i)), *s.frame.iloc[i]), frame=frame)
    loader, original = converted(dataset)
    capfd.readouterr()
    assert_same(list(loader), list(original), atol=1e-6)
    assert capfd.readouterr().err == ""
    frame.loc[4, "name"] = "z"
    assert_same(list(loader), list(original), atol=1e-6)
    assert in_python(check(timm.data.ImageDataset(str(root), transform=SMALL))) == []
