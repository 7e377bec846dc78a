"""from_torch on ImageFolder, alone and beneath subsets and concatenations."""

import os

import numpy as np
import pytest
import timm
import torch
from PIL import Image, ImageOps
from torch.utils.data import ConcatDataset, Subset, random_split
from torch_loaders import (
    LEVEL,
    as_columns,
    assert_same,
    check,
    converted,
    in_python,
    photo,
    write_photos,
)
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder, wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

import dlcache

SMALL = v1.Compose([v1.Resize((24, 32)), v1.ToTensor()])
NORMALIZE = v1.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    "transform",
    [
        v1.Compose([v1.Resize(40), v1.CenterCrop(32), v1.ToTensor(), NORMALIZE]),
        v2.Compose([v2.ToImage(), v2.Resize((30, 20)), v2.ToDtype(torch.float32, scale=True)]),
        v1.Compose([v1.Resize(40, max_size=45), v1.CenterCrop(20), v1.PILToTensor()]),
        timm.data.create_transform(32, interpolation="bicubic"),
    ],
    ids=["v1", "v2", "max_size", "timm"],
)
def test_validation_batches_equal_the_originals(root, transform):
    dataset = ImageFolder(root, transform)
    # Only a photo that a second resize would change again is stored whole, and resized natively.
    loader = check(dataset, atol=3 if "max_size=45" in repr(transform) else 1e-5)
    assert in_python(loader) == []
    assert loader.dataset is dataset
    assert dataset.transform is transform
    assert isinstance(loader, dlcache.torch.DataLoader)
    assert not isinstance(loader, torch.utils.data.DataLoader)


def test_a_resize_of_floats_or_one_that_enlarges_is_within_the_tolerance(root):
    check(ImageFolder(root, v1.Compose([v1.ToTensor(), v1.Resize((24, 32))])), atol=0.51 * LEVEL)
    check(ImageFolder(root, v1.Compose([v1.Resize((90, 90)), v1.ToTensor()])), atol=3 * LEVEL)


def test_training_batches_have_the_originals_distribution(root):
    steps = [v1.RandomResizedCrop(8), v1.RandomHorizontalFlip(), v1.ToTensor(), NORMALIZE]
    dataset = Subset(ImageFolder(root, v1.Compose(steps)), [3] * 1500)
    torch.manual_seed(0)
    (ours, _), (theirs, _) = (next(iter(loader)) for loader in converted(dataset, 1500))
    assert_same(ours, theirs, values=False)
    spread = theirs.std(0)
    assert ((ours.mean(0) - theirs.mean(0)).abs() / spread).max() < 0.15
    assert (ours.std(0) / spread - 1).abs().max() < 0.15


def test_pixels_are_those_that_pillow_decodes(tmp_path):
    (tmp_path / "odd/a").mkdir(parents=True)
    image, turned = photo(0, (40, 30)), Image.Exif()
    turned[0x0112] = 6
    image.save(tmp_path / "odd/a/turned.jpg", exif=turned)
    image.convert("CMYK").save(tmp_path / "odd/a/cmyk.jpg")
    for mode in ("L", "P", "1", "I;16"):
        image.convert("L" if mode == "I;16" else mode).convert(mode).save(
            tmp_path / f"odd/a/{mode}.png"
        )
    Image.merge("RGBA", [*image.split(), image.convert("L")]).save(tmp_path / "odd/a/alpha.png")
    assert in_python(check(ImageFolder(tmp_path / "odd", v1.PILToTensor()), atol=0)) == []
    upright = v1.Compose([ImageOps.exif_transpose, v1.PILToTensor()])
    check(ImageFolder(tmp_path / "odd", upright), atol=0, collate_fn=list)


def test_a_python_step_stays_between_native_ones_and_the_notice_says_so_once(root, caches, capfd):
    steps = [v1.Resize((24, 32)), ImageOps.mirror, v1.ToTensor()]
    loader = check(ImageFolder(root, v1.Compose(steps)))
    assert in_python(loader) == ["mirror"]
    list(loader)
    said = capfd.readouterr().err
    assert said.count("Native transforms: Resize, ToTensor.\n  Python transforms: mirror.") == 1
    assert f"at the output size of Resize in {str(next(caches.glob('*.dlcache')))!r}" in said


@pytest.mark.parametrize(
    "last",
    [
        lambda image: (v1.ToTensor()(image), {"mirrored": np.array(ImageOps.mirror(image))}),
        lambda image: torch.tensor(np.array(image)).flatten(),
        lambda image: np.array(image),
        lambda image: np.array(image).transpose(2, 0, 1),
        lambda image: np.array(image.convert("L")),
        lambda image: (np.array(image), "text"),
    ],
    ids=["structure", "flat", "array", "planar", "grey", "text"],
)
def test_the_last_step_may_return_anything(root, last):
    dataset = ImageFolder(root, v1.Compose([v1.Resize((24, 32)), last]))
    check(dataset)
    check(dataset, collate_fn=as_columns)


def test_collate_fn_gets_the_samples_as_the_dataset_gives_them(root):
    check(ImageFolder(root), collate_fn=as_columns)
    loader = check(ImageFolder(root, v2.ToImage()), collate_fn=as_columns)
    assert loader.collate_fn is as_columns
    assert in_python(loader) == []


def test_target_transforms_and_the_v2_wrapper(root):
    def one_hot(label):
        return torch.eye(3)[label]

    assert in_python(check(ImageFolder(root, SMALL, one_hot))) == []
    assert in_python(check(wrap_dataset_for_transforms_v2(ImageFolder(root, SMALL, str)))) == []
    noisy = ImageFolder(root, SMALL, lambda label: label + torch.rand(()))
    loader, original = converted(noisy, 10)
    (images, first), (_, second) = *loader, *loader
    assert_same(images, next(iter(original))[0])
    assert first.long().tolist() == noisy.targets
    assert len({*first.tolist(), *second.tolist()}) == 20


def test_subsets_share_their_parents_cache_unless_they_are_tiny(tmp_path, caches):
    dataset = ImageFolder(write_photos(tmp_path / "many", 30, (40, 40)), SMALL)
    first, second = random_split(dataset, [0.8, 0.2])
    for part in (first, second, Subset(first, [5, -1, 5])):
        check(part)
    assert len(list(caches.iterdir())) == 1
    check(Subset(dataset, [7]))
    assert sorted(len(dlcache.Dataset(path)) for path in caches.iterdir()) == [1, 30]


def test_the_parts_of_a_concatenation_keep_their_own_transforms(root, tmp_path):
    other = write_photos(tmp_path / "other", 5, (50, 40))
    equal = v1.Compose([v1.Resize((24, 32)), v1.ToTensor()])
    alike = ImageFolder(root, SMALL) + Subset(ImageFolder(other, equal), [4, 0])
    assert in_python(check(Subset(alike, [11, 0, 10, 3, 9]))) == []
    differing = ImageFolder(other, v1.Compose([SMALL, NORMALIZE]))
    assert in_python(check(ConcatDataset([alike, differing]))) == ["ConcatDataset"]


def test_a_second_run_decodes_nothing_and_a_changed_file_is_noticed(tmp_path, capfd):
    folder = write_photos(tmp_path / "photos")
    check(ImageFolder(folder, SMALL))
    assert "writing 10 samples" in capfd.readouterr().err
    check(ImageFolder(folder, SMALL))
    assert "writing" not in capfd.readouterr().err
    times = os.stat(folder / "b/4.png")
    photo(99).save(folder / "b/4.png")
    os.utime(folder / "b/4.png", ns=(times.st_atime_ns, times.st_mtime_ns))
    photo(98).save(folder / "a/00.png")
    check(ImageFolder(folder, SMALL))


def test_a_broken_file_raises_the_originals_error_unless_a_subset_leaves_it_out(tmp_path):
    dataset = ImageFolder(write_photos(tmp_path / "photos"), SMALL)
    with open(dataset.samples[5][0], "wb") as file:
        file.write(b"no image")
    with pytest.raises(Image.UnidentifiedImageError) as raised:
        converted(dataset)
    assert "sample 5 of the ImageFolder" in raised.value.__notes__[0]
    assert in_python(check(Subset(dataset, [0, 4, 6, 9]))) == []


def test_a_subclass_or_another_loader_is_read_with_its_own_code(root):
    class WithPaths(ImageFolder):
        def __getitem__(self, index):
            return *super().__getitem__(index), self.samples[index][0]

    assert in_python(check(WithPaths(root, SMALL))) == []
    grey = ImageFolder(root, SMALL, loader=lambda path: Image.open(path).convert("L"))
    assert in_python(check(grey)) == []
