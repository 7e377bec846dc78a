"""Delivery to a real GPU. `make gpu-bundle` carries these checks to a machine that has one.

DLCACHE_TEST_DEVICE chooses the device. On the CPU they are a rehearsal, and some are skipped.
With DLCACHE_UPLOAD=torch they check the uploads through torch.
"""

import contextlib
import itertools
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from samples import EVERY_KIND, image_dataset, noise, sample_of_every_kind

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

DEVICE = os.environ.get("DLCACHE_TEST_DEVICE", "cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE != "cpu"
STEPS = [T.RandomResizedCrop(128), T.ToDtype(torch.float16, scale=True), T.Normalize(0.4, 0.3)]

needs_gpu = pytest.mark.skipif(not ON_GPU, reason="needs a GPU")


@pytest.fixture(autouse=True)
def current_device():
    with torch.cuda.device(DEVICE) if ON_GPU else contextlib.nullcontext():
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    images = noise(np.random.default_rng(0), (200, 90, 120, 3))
    return image_dataset(tmp_path_factory.mktemp("data"), images)


def make(data, device=DEVICE, **options):
    usual = {"batch_size": 6, "shuffle": True, "seed": 1, "transforms": STEPS}
    return DataLoader(data, device=device, **usual | options)


def keep_busy(milliseconds):
    """Queues a kernel that takes at least about this long."""
    if ON_GPU:
        torch.cuda._sleep(milliseconds * 2_000_000)


def assert_same(batches, expected):
    if ON_GPU:
        torch.cuda.synchronize()
    for batch, wanted in zip(batches, expected, strict=True):
        assert batch.keys() == wanted.keys()
        for name, value in wanted.items():
            if isinstance(value, list):
                assert batch[name] == value
            else:
                assert (batch[name].dtype, batch[name].shape) == (value.dtype, value.shape), name
                assert torch.equal(batch[name].cpu(), value), name


def copied(batch):
    return {name: tensor.clone() for name, tensor in batch.items()}


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_clips_equal_the_cpus(tmp_path, memory_format):
    schema = {"image": dlcache.fields.Image(), "video": dlcache.fields.Label()}
    with dlcache.Writer(tmp_path, schema) as out:
        images = noise(np.random.default_rng(0), (12, 20, 30, 3))
        out.add_batch({"image": images, "video": np.arange(12) // 6})
    clips = dlcache.views.Clips(dlcache.Dataset(tmp_path), 4)
    options = {"batch_size": 4, "memory_format": memory_format}
    assert_same(list(make(clips, **options)), list(make(clips, "cpu", **options)))


@pytest.mark.parametrize(
    ("stored", "channels"), [("uint8", 3), ("uint16", 5), ("int16", 1), ("float32", 2)]
)
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_images_equal_the_cpus(tmp_path, stored, channels, memory_format):
    data = image_dataset(tmp_path, noise(np.random.default_rng(0), (7, 50, 61, channels), stored))
    crop = T.RandomResizedCrop((47, 53))
    normalize = T.Normalize(np.linspace(0.4, 0.5, channels), np.linspace(0.2, 0.3, channels))
    casts = [T.ToDtype(dtype, scale=True) for dtype in ("float32", "float16", "bfloat16")]
    padded = [casts[0], normalize, T.CenterCrop(70)]
    for steps in ([crop], padded, *([crop, cast, normalize] for cast in casts)):
        options = {"transforms": steps, "memory_format": memory_format}
        batches = list(make(data, **options))
        assert batches[0]["image"].device.type == torch.device(DEVICE).type
        assert batches[0]["image"].is_contiguous(memory_format=memory_format)
        assert_same(batches, make(data, "cpu", **options))


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("device", [DEVICE, {"image": DEVICE}])
def test_views_with_erasing_depth_and_int64_masks_equal_the_cpus(tmp_path, device, memory_format):
    rng, fields = np.random.default_rng(0), dlcache.fields
    schema = {"image": fields.Image(), "mask": fields.Mask(), "depth": fields.Dense("uint16", 2)}
    with dlcache.Writer(tmp_path, schema) as out:
        images, depths = noise(rng, (8, 30, 40, 3)), noise(rng, (8, 30, 40, 2), "uint16")
        out.add_batch({"image": images, "mask": images[..., 0], "depth": depths})
    erased = [*STEPS, T.RandomErasing(1, value="random")]
    padded = [T.RandomResize(9, 30), T.ToDtype("float32", mask_dtype="int64"), T.PadBatch(8)]
    options = {"transforms": [T.MultiView([erased, padded])], "memory_format": memory_format}
    ours, expected = (
        make(dlcache.Dataset(tmp_path), place, **options).peek() for place in (device, "cpu")
    )
    assert {view.device.type for view in ours["image"]} == {torch.device(DEVICE).type}
    for view, names in enumerate([schema, [*schema, "image_size", "pixel_mask"]]):
        assert_same(*([{name: batch[name][view] for name in names}] for batch in (ours, expected)))


def test_fields_of_every_kind_equal_the_cpus(tmp_path):
    with dlcache.Writer(tmp_path, EVERY_KIND) as out:
        for i in range(6):
            out.add(sample_of_every_kind(i))
    data = dlcache.Dataset(tmp_path)
    assert_same(DataLoader(data, device=DEVICE), DataLoader(data))


@pytest.mark.parametrize("workers", [0, 1, 4])
def test_all_batches_can_be_kept(data, workers):
    loader, reference = make(data, num_workers=workers), make(data, "cpu")
    kept = [*loader, loader.peek(), *loader]
    loader.close()
    assert_same(kept, [*reference, reference.peek(), *reference])


def test_a_batch_can_be_dropped_behind_a_long_kernel(data):
    copies = []
    for batch in make(data):
        keep_busy(20)
        copies.append(copied(batch))
        del batch
    assert_same(copies, make(data, "cpu"))


@needs_gpu
def test_next_does_not_wait_for_a_busy_gpu(data):
    batches = iter(make(data))
    for _ in range(10):  # Until the ring and torch have their memory.
        next(batches)
    torch.cuda.synchronize()
    keep_busy(3000)
    busy_until = torch.cuda.current_stream().record_event()
    for _ in range(4):
        next(batches)
    assert not busy_until.query()


def test_each_batch_can_be_asked_for_on_another_stream(data):
    streams = itertools.cycle([torch.cuda.Stream() if ON_GPU else None for _ in range(3)])
    loader, copies = make(data), []
    batches = iter(loader)
    for i in range(len(loader)):
        with torch.cuda.stream(next(streams)) if ON_GPU else contextlib.nullcontext():
            keep_busy(30 * (i % 3 == 0))
            copies.append(copied(next(batches)))
    assert_same(copies, make(data, "cpu"))


@needs_gpu
def test_a_graph_can_be_captured_beside_a_running_loader(data):
    given = make(data).peek()["image"]
    graph, loader = torch.cuda.CUDAGraph(), make(data, drop_last=True, prefetch_factor=8)
    with torch.cuda.graph(graph):
        # Its threads allocate and upload while the capture is open.
        loader.set_transforms([T.Resize((600, 600))])
        time.sleep(0.5)
        doubled = given * 2
    loader.set_transforms(STEPS)
    for batch, expected in zip(loader, make(data, "cpu", drop_last=True), strict=True):
        given.copy_(batch["image"])
        graph.replay()
        assert torch.equal(doubled.cpu(), expected["image"] * 2)


@needs_gpu
def test_taking_a_batch_inside_a_capture_is_refused(data):
    batches, counter = iter(make(data)), torch.zeros(1, device=DEVICE)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        counter += 1
        with pytest.raises(dlcache.Error, match="cannot capture"):
            next(batches)


def test_each_field_goes_where_it_is_sent(data):
    last = f"cuda:{torch.cuda.device_count() - 1}" if ON_GPU else "cpu"
    batch = make(data, {"image": last, "label": DEVICE}).peek()
    places = {"image": last, "label": DEVICE, "index": "cpu"}
    assert {name: tensor.device for name, tensor in batch.items()} == {
        name: torch.empty(0, device=place).device for name, place in places.items()
    }
    assert_same([batch], [make(data, "cpu").peek()])


@needs_gpu
def test_a_pinned_batch_can_be_dropped_right_after_a_non_blocking_copy(data):
    moved = []
    for batch in make(data, None, pin_memory=True):
        assert all(tensor.is_pinned() for tensor in batch.values())
        keep_busy(20)
        moved.append({name: t.to(DEVICE, non_blocking=True) for name, t in batch.items()})
        del batch
    assert_same(moved, make(data, "cpu"))


@needs_gpu
def test_workers_come_to_make_batches_in_memory_that_is_really_pinned(data):
    # A buffer of the pool has a power of two for its size, and a copy has that of its tensor.
    *_, batch = make(data, None, pin_memory=True, drop_last=True, num_workers=0)
    assert batch["image"].untyped_storage().nbytes() == 1 << 20
    assert batch["image"].untyped_storage().is_pinned()


@needs_gpu
def test_memory_that_torch_has_cached_does_not_stop_a_loader(data):
    options = {"batch_size": 200, "transforms": [T.Resize((1200, 1200))], "num_workers": 0}
    loader = make(data, **options)
    torch.empty(torch.cuda.mem_get_info()[0] - 400_000_000, dtype=torch.uint8, device=DEVICE)
    try:
        assert_same([loader.peek()], [make(data, "cpu", **options).peek()])
    finally:
        torch.cuda.empty_cache()


@needs_gpu
def test_a_gpu_that_is_missing_or_full_is_named(data):
    with pytest.raises(dlcache.Error, match=r"cuda:99.*sees \d+ GPU"):
        make(data, "cuda:99")
    hog = torch.empty(torch.cuda.mem_get_info()[0] - 400_000_000, dtype=torch.uint8, device=DEVICE)
    try:
        with pytest.raises(torch.cuda.OutOfMemoryError):
            make(data, batch_size=200, transforms=[T.Resize((1200, 1200))], num_workers=0).peek()
    finally:
        del hog
        torch.cuda.empty_cache()
    assert_same(make(data), make(data, "cpu"))


def test_a_program_exits_cleanly_with_batches_and_work_alive(data):
    program = f"""if True:
        import torch, dlcache, dlcache.torch
        data = dlcache.Dataset({str(data.path)!r})
        steps = [dlcache.transforms.Resize((500, 500))]
        loaders = [
            dlcache.torch.DataLoader(data, 16, transforms=steps, **options)
            for options in ({{"device": {DEVICE!r}}}, {{"pin_memory": {ON_GPU}}})
        ]
        kept = [list(loader) for loader in loaders]
        if {ON_GPU}:
            torch.cuda._sleep(1_000_000_000)
        print(len([next(iter(loader)) for loader in loaders]))
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=90)
    assert (done.returncode, done.stdout) == (0, b"2\n"), done.stderr.decode()
