"""from_torch on CIFAR and MNIST, which hold their images in one array."""

import struct

import numpy as np
import pytest
import torch
from torch_loaders import check, converted, in_python
from torchvision import transforms as v1
from torchvision.datasets import CIFAR100, FashionMNIST, VisionDataset

STEPS = v1.Compose([v1.Pad(2), v1.ToTensor(), v1.Normalize(0.4, 0.2)])
PIXELS = np.random.default_rng(0).integers(0, 256, (10, 28, 28, 3), np.uint8)


def cifar(folder):
    """Its constructor would check the published files' checksums."""
    dataset = CIFAR100.__new__(CIFAR100)
    VisionDataset.__init__(dataset, folder, transform=STEPS)
    dataset.data, dataset.targets = PIXELS.copy(), list(range(10))
    return dataset


def mnist(folder):
    raw = folder / "FashionMNIST/raw"
    raw.mkdir(parents=True)
    for split in ("train", "t10k"):
        images = struct.pack(">4I", 0x803, 10, 28, 28) + PIXELS[..., 0].tobytes()
        (raw / f"{split}-images-idx3-ubyte").write_bytes(images)
        labels = struct.pack(">2I", 0x801, 10) + bytes(range(10))
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(labels)
    return FashionMNIST(folder, transform=STEPS)


@pytest.mark.parametrize("make", [cifar, mnist])
def test_they_are_read_again_only_if_their_pixels_change(tmp_path, capfd, make):
    dataset = make(tmp_path)
    assert in_python(check(dataset)) == []
    assert "writing" in capfd.readouterr().err
    dataset.targets[3] = 7
    check(dataset)
    assert "writing" not in capfd.readouterr().err
    dataset.data[4, 5, 6] ^= 128
    check(dataset)
    expected = torch.stack([image for image, _ in dataset])
    dataset.target_transform = lambda label: torch.rand(())
    loader, _ = converted(dataset, 10)
    assert in_python(loader) == [type(dataset).__name__]
    assert torch.equal(next(iter(loader))[0], expected)
