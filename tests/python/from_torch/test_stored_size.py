"""The size at which from_torch stores images."""

import albumentations as A
import numpy as np
import pytest
import torch
from PIL import ImageOps
from torch_loaders import check, converted, write_photos
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import dlcache
from dlcache._from_torch.stored_size import needed_by
from dlcache._translation import ImageState


def stored(steps, height=600, width=800, form="pil"):
    size = needed_by(steps, ImageState(form, "uint8", 3, frozenset()))
    return size.shrink({"image": np.zeros((height, width, 3), np.uint8)})["image"].shape[:2]


@pytest.mark.parametrize("shape", [(600, 800), (900, 500), (100, 3000)])
@pytest.mark.parametrize(
    "crop",
    [v1.RandomResizedCrop(32), v2.RandomResizedCrop((24, 48), scale=(0.2, 1), ratio=(0.5, 1))],
)
def test_the_smallest_crop_has_just_as_many_pixels_as_its_result(shape, crop):
    image = torch.empty(0, *stored([crop], *shape))
    torch.manual_seed(0)
    draw = v1.RandomResizedCrop.get_params
    # Drawing from the least scales alone finds the smallest crops.
    scales = (crop.scale[0], crop.scale[0] * 1.001), crop.scale
    crops = [draw(image, scale, crop.ratio)[2:] for scale in scales for _ in range(100)]
    least = (np.array(crops) / crop.size).min()
    assert least >= 1
    assert least < (1.05 if shape[1] < 3000 else 2.1)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([v1.RandomResizedCrop(224)], (600, 800)),
        ([v1.Resize(700)], (600, 800)),
        ([v1.Resize((700, 10))], (600, 800)),
        ([v1.Resize(60), v1.RandomCrop(50)], (60, 80)),
        ([v1.Compose([v1.RandomHorizontalFlip(), v1.ColorJitter(0.2)]), v1.Resize(60)], (60, 80)),
        ([v1.RandomRotation(10), v1.Resize(60)], (120, 160)),
        ([v1.RandomAffine(0, scale=(1, 2)), v1.RandomResizedCrop(30, (1, 1), (1, 1))], (60, 80)),
        ([v2.RandomShortestSize([30, 90])], (90, 120)),
        ([v1.RandomCrop(100), v1.Resize(60)], (600, 800)),
        ([v1.Pad(4), v1.Resize(60)], (600, 800)),
        ([v1.GaussianBlur(5), v1.Resize(60)], (600, 800)),
        ([v1.RandomRotation(10, center=(9, 9)), v1.Resize(60)], (600, 800)),
        ([v1.RandomApply([v1.Resize(60)])], (600, 800)),
        ([v1.RandomResizedCrop(8, interpolation=v1.InterpolationMode.NEAREST)], (600, 800)),
        ([ImageOps.mirror, v1.Resize(60)], (600, 800)),
        ([v1.ToTensor()], (600, 800)),
    ],
)
def test_images_shrink_only_if_the_steps_up_to_the_resize_ignore_their_size(steps, expected):
    assert stored(steps) == expected


def test_albumentations_resizes_shrink_them_unless_they_may_be_skipped():
    assert stored([A.Compose([A.Resize(30, 50)])], form="numpy") == (30, 50)
    assert stored([A.Compose([A.LongestMaxSize(80)])], form="numpy") == (60, 80)
    assert stored([A.Compose([A.Resize(30, 50, p=0.5)])], form="numpy") == (600, 800)
    assert stored([A.Compose([A.SmallestMaxSize([30, 50])])], form="numpy") == (600, 800)
    assert stored([A.Compose([A.SmallestMaxSize(30)], p=0.5)], form="numpy") == (600, 800)


def test_short_side_and_codec_decide_the_cache(root, caches):
    steps = v1.Compose([v1.RandomCrop(32), v1.ToTensor()])
    converted(ImageFolder(root, steps), options={"short_side": 80, "codec": "zstd"})
    data = dlcache.Dataset(next(caches.iterdir()))
    sides = [min(image.size) for image, _ in ImageFolder(root)]
    assert [min(data[i]["image"].shape[:2]) for i in range(10)] == [min(s, 80) for s in sides]
    assert data.fields["image"].codec == "zstd"
    for wrong in ({"short_side": 0}, {"short_side": 2.5}, {"codec": "png"}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            converted(ImageFolder(root, steps), options=wrong)


def test_pixels_are_packed_if_raw_ones_do_not_fit(tmp_path, caches, monkeypatch):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", "10kB")
    check(ImageFolder(write_photos(tmp_path / "photos", size=(40, 40)), v1.ToTensor()))
    assert dlcache.Dataset(next(caches.iterdir())).fields["image"].codec == "packed"
