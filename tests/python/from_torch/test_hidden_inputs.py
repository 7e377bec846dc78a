"""What decides a sample unseen by its dataset's attributes: metadata, globals and draws."""

import sys
import types

import albumentations as A
import numpy as np
import pytest
from PIL import Image, ImageOps
from torch.utils.data import Dataset, WeightedRandomSampler
from torch_loaders import assert_same, check, converted, in_python, photo
from torchvision import transforms as v1

SMALL = v1.Compose([v1.Resize((24, 32)), v1.ToTensor()])


def dataset_of(read, count=10, **attributes):
    """The attributes are the class's."""
    members = {"__getitem__": read, "__len__": lambda _: count, "transform": SMALL, **attributes}
    return type("Own", (Dataset,), members)()


def plain(self, index):
    return self.transform(photo(index)), index


def of_files(folder, options, first_step):
    for number, given in enumerate(options):
        photo(number).save(folder / f"{number}.png", **given)
    return dataset_of(
        lambda self, index: self.transform(Image.open(folder / f"{index}.png")),
        len(options),
        transform=v1.Compose([first_step, SMALL]),
    )


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return {"exif": exif}


def test_an_orientation_is_applied_though_the_first_ones_change_nothing(tmp_path):
    check(of_files(tmp_path, [oriented(0)] * 9 + [oriented(6), {}], ImageOps.exif_transpose))


def test_a_step_sees_the_transparent_colour(tmp_path):
    options = [{}, {"transparency": photo(1).getpixel((0, 0))}]
    check(of_files(tmp_path, options, lambda image: image.convert("RGBA").crop((0, 0, 9, 9))))


def test_settings_in_closures_classes_and_modules_are_followed(monkeypatch):
    class Config:
        gain = 1

    labels, module = [0] * 10, types.ModuleType("settings")
    module.offset = 0
    monkeypatch.setitem(sys.modules, "settings", module)
    steps = v1.Compose([SMALL, lambda image: image * Config.gain + module.offset])
    dataset = dataset_of(lambda s, i: (s.transform(photo(i)), labels[i]), transform=steps)
    ours, original = converted(dataset)
    for change in (
        lambda: labels.__setitem__(4, 7),
        lambda: setattr(Config, "gain", 2),
        lambda: setattr(module, "offset", 3),
    ):
        change()
        assert_same(list(ours), list(original), 1e-5)


@pytest.mark.parametrize("way", ["albumentations", "new generator"])
def test_a_hidden_draw_for_a_single_sample_is_not_frozen(way):
    flip = A.HorizontalFlip()

    def read(self, index):
        image = np.array(photo(index))
        if index == 4 and way == "albumentations":
            image = flip(image=image)["image"]
        elif index == 4 and np.random.default_rng().random() < 0.5:
            image = image[:, ::-1]
        return self.transform(Image.fromarray(image))

    ours, _ = converted(dataset_of(read), 40, sampler=[4] * 40)
    assert len(next(iter(ours)).unique(dim=0)) == 2


class Scale:
    factor = 1

    def choose(self, factor):
        self.factor = factor

    def __call__(self, image):
        return SMALL(image) * self.factor


@pytest.mark.parametrize("way", ["attribute", "method", "member"])
def test_a_dataset_may_set_up_its_transform_for_each_sample(way):
    def read(self, index):
        if way == "attribute":
            self.transform.factor = index
        elif way == "method":
            self.transform.choose(index)
        else:
            self.transform.transforms[0].factor = index
        return plain(self, index)

    dataset = dataset_of(read)
    dataset.transform = v1.Compose([Scale()]) if way == "member" else Scale()
    check(dataset)


def test_a_dataset_that_remembers_its_samples_is_not_taken_for_random():
    def read(self, index):
        if index not in self.kept:
            self.kept[index] = plain(self, index)
        return self.kept[index]

    ours, _ = converted(dataset_of(read, kept={}))
    assert_same(list(ours), list(converted(dataset_of(plain))[1]))


def test_a_random_transform_of_the_class_runs_natively():
    steps = v1.Compose([v1.RandomCrop(16), v1.ToTensor()])
    ours, _ = converted(dataset_of(plain, transform=steps), sampler=[0] * 4)
    assert in_python(ours) == []
    assert len(next(iter(ours))[0].unique(dim=0)) > 1


def test_a_first_sample_without_an_image_leaves_the_others_cached(capfd):
    check(dataset_of(lambda self, index: plain(self, index) if index else None), collate_fn=list)
    assert "on cached images, because 1 sample must be read" in capfd.readouterr().err


def test_the_length_follows_the_sampler():
    sampler = WeightedRandomSampler([1] * 10, 8)
    ours, original = converted(dataset_of(plain), sampler=sampler)
    sampler.num_samples = 13
    assert [len(ours), len(list(ours)), len(ours)] == [len(original)] * 3


@pytest.mark.parametrize(("dtype", "missing"), [("int32", -1), ("float32", np.nan)])
def test_missing_values_that_only_one_mask_has_are_still_replaced(dtype, missing):
    def read(self, index):
        mask = np.full((30, 30), missing if index == 4 else 1, dtype)
        made = self.transform(image=np.array(photo(index, (30, 30))), mask=mask)
        return made["image"], np.nan_to_num(made["mask"]) + 256 * (made["mask"] == -1)

    check(dataset_of(read, transform=A.Compose([A.CenterCrop(20, 20)])))


@pytest.mark.parametrize(
    "measure", [lambda result: result.shape[-1], lambda result: int(result.max() <= 1)]
)
def test_a_value_that_a_single_sample_takes_from_its_result_is_right(measure):
    def read(self, index):
        result = self.transform(photo(index))
        return result, (measure(result) if index == 4 else 5), f"{index}.png", index

    check(dataset_of(read, 40))
