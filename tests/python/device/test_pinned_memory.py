"""`pin_memory`, on a stand-in for torch.cuda that counts what is pinned and what is copied."""

import gc
import os

import numpy as np
import pytest
import torch
from simulated_torch import simulated_cuda

import dlcache
from dlcache import fields
from dlcache import transforms as T
from dlcache.torch import DataLoader

STEPS = [T.RandomResizedCrop(128), T.ToDtype(torch.bfloat16, scale=True), T.Normalize(0.4, 0.3)]
PREFETCH = 4


@pytest.fixture(autouse=True)
def cuda(monkeypatch):
    with simulated_cuda(monkeypatch) as cuda:
        yield cuda


@pytest.fixture(scope="module")
def rectangles(tmp_path_factory):
    """Like a detector's validation set: 60 batches of 4, sorted from wide over square to tall."""
    path = tmp_path_factory.mktemp("rectangles")
    short_sides = np.linspace(100, 320, 30).astype(int) // 8 * 8
    shapes = [(side, 320) for side in short_sides] + [(320, side) for side in short_sides[::-1]]
    small = {name: fields.Array("float32", (4,)) for name in ("a", "b", "c", "d")}
    with dlcache.Writer(path, {"image": fields.Image(), **small}) as out:
        for i, shape in enumerate(np.repeat(shapes, 4, axis=0)):
            image = np.full((*shape, 3), i, np.uint8)
            out.add({"image": image} | dict.fromkeys(small, np.zeros(4, np.float32)))
    return dlcache.Dataset(path)


def make(data, **options):
    usual = {"batch_size": 8, "shuffle": True, "seed": 1, "transforms": STEPS, "pin_memory": True}
    return DataLoader(data, **usual | options)


def run(loader):
    return [*loader, loader.peek(), *loader, *loader]


def count_epoch(cuda, loader):
    """Returns how many large arrays were copied into pinned memory, and the most bytes pinned."""
    cuda.pinned_copies.clear()
    most = 0
    for batch in loader:
        assert all(tensor.is_pinned() for tensor in batch.values())
        most = max(most, cuda.pinned_bytes())
    return sum(size >= 128 << 10 for size in cuda.pinned_copies), most


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
@pytest.mark.parametrize("workers", [0, 2])
def test_pinned_batches_equal_the_plain_ones(photos, memory_format, workers):
    batches = run(make(photos, memory_format=memory_format, num_workers=workers))
    expected = run(make(photos, memory_format=memory_format, pin_memory=False))
    torch.testing.assert_close(batches, expected, rtol=0, atol=0, check_stride=True)


def test_every_kind_of_field_is_pinned(every_kind):
    pinned = run(DataLoader(every_kind, pin_memory=True))
    for batch, plain in zip(pinned, run(DataLoader(every_kind)), strict=True):
        for name in ("caption", "blob"):
            assert batch.pop(name) == plain.pop(name)
        assert all(tensor.is_pinned() for tensor in batch.values())
        torch.testing.assert_close(batch, plain, rtol=0, atol=0)


def test_without_workers_only_the_first_batch_is_copied(photos, cuda):
    loader = make(photos, num_workers=0, drop_last=True)
    assert [count_epoch(cuda, loader)[0] for _ in range(3)] == [1, 0, 0]


@pytest.mark.parametrize("persistent", [True, False])
def test_batches_sorted_by_shape_are_made_in_a_few_pinned_buffers(rectangles, cuda, persistent):
    loader = DataLoader(
        rectangles, 4, pin_memory=True, prefetch_factor=PREFETCH, persistent_workers=persistent
    )
    misses, most = zip(*(count_epoch(cuda, loader) for _ in range(4)), strict=True)
    # The batches span three powers of two, up to 2 MiB. Only a miss adds a buffer, and a size needs
    # no more buffers than there are batches in the making.
    assert sum(misses) <= 3 * (PREFETCH + 2)
    assert max(most) <= (PREFETCH + 4) * (2 + 1 + 0.5) * 2**20


def test_batches_of_random_sizes_stop_missing_too(photos, cuda):
    rng = np.random.default_rng(0)
    batches = [list(range(size)) for size in rng.integers(2, 50, 40)]
    loader = DataLoader(
        photos, batch_sampler=batches, transforms=STEPS, pin_memory=True, num_workers=0
    )
    misses = [count_epoch(cuda, loader)[0] for _ in range(3)]
    assert misses[0] <= 6  # One for each power of two.
    assert misses[1:] == [0, 0]


def test_a_batch_holds_less_than_four_times_its_size(photos):
    batches = [list(range(size)) for size in (48, 48, 48, 2, 12, 24, 2)]
    loader = DataLoader(photos, batch_sampler=batches, transforms=STEPS, pin_memory=True)
    for batch in run(loader):
        assert batch["image"].untyped_storage().nbytes() < 4 * batch["image"].nbytes


def test_buffers_of_a_size_that_no_longer_occurs_are_given_back(photos, cuda):
    loader = make(photos, prefetch_factor=2, transforms=[T.Resize((400, 400))])
    assert count_epoch(cuda, loader)[1] > 8 << 20
    loader.set_transforms([T.Resize((160, 160))])
    for _ in range(3):
        count_epoch(cuda, loader)
    assert max(storage.nbytes() for storage in cuda.pinned) <= 1 << 20
    del loader
    gc.collect()
    assert not cuda.pinned


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_pins_buffers_of_its_own(photos, cuda):
    loader = make(photos, num_workers=0, drop_last=True)
    count_epoch(cuda, loader)
    if (child := os.fork()) == 0:
        misses = 99
        try:
            misses = count_epoch(cuda, loader)[0]
        finally:
            os._exit(misses)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


@pytest.mark.parametrize("size", [8, 128])
def test_running_out_of_pinned_memory_says_what_to_change(photos, cuda, size):
    cuda.can_pin = False
    with pytest.raises(dlcache.Error, match=r"cannot pin.*Lower batch_size"):
        make(photos, transforms=[T.Resize((size, size))]).peek()
