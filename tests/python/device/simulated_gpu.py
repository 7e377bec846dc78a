"""The torch adapter and the bindings, on the simulated GPUs of tests/device/simulation.hpp.

test_without_gpu.py runs this file.
"""

import ctypes
import gc

import pytest
import torch
from simulated_torch import CAPTURING_STREAM, filled_elements, places, simulated_cuda

import dlcache
from dlcache import _core
from dlcache import transforms as T
from dlcache.torch import DataLoader

STEPS = [T.RandomResizedCrop(128), T.ToDtype(torch.bfloat16, scale=True), T.Normalize(0.4, 0.3)]
# It works, and only one test opens it.
SPARE_GPU = "cuda:6"


@pytest.fixture(autouse=True)
def cuda(monkeypatch):
    monkeypatch.delenv("DLCACHE_UPLOAD", raising=False)
    with simulated_cuda(monkeypatch) as cuda:
        yield cuda
    set_gpu_full(False)


def set_gpu_full(full):
    limit = ctypes.c_size_t(0 if full else -1)
    ctypes.CDLL(_core.__file__).limit_simulated_device_memory(limit)


def make(data, **options):
    usual = {"batch_size": 8, "shuffle": True, "seed": 1, "transforms": STEPS}
    return DataLoader(data, **usual | options)


def run(loader):
    return [*loader, loader.peek(), *loader, *loader]


def assert_same(batches, expected):
    torch.testing.assert_close(batches, expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
@pytest.mark.parametrize("workers", [0, 2])
def test_batches_equal_the_plain_ones(photos, memory_format, workers):
    batches = run(make(photos, memory_format=memory_format, num_workers=workers, device="cuda"))
    torch.testing.assert_close(
        batches, run(make(photos, memory_format=memory_format)), check_stride=True
    )


def test_every_kind_of_field_arrives_as_it_does_through_torch(every_kind):
    loaders = [DataLoader(every_kind, device=device) for device in ("cuda:0", "cuda:2", "cpu")]
    assert [loader.config().get("upload") for loader in loaders] == ["native", "torch", None]
    for native, through_torch, plain in zip(*loaders, strict=True):
        for name in ("caption", "blob"):
            assert native.pop(name) == through_torch.pop(name) == plain.pop(name)
        assert places(native) == dict.fromkeys(plain, "cuda:0")
        assert places(through_torch) == dict.fromkeys(plain, "cuda:2")
        torch.testing.assert_close(native, plain, rtol=0, atol=0)
        assert_same(through_torch, native)


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
@pytest.mark.parametrize("gpu", ["cuda:0", "cuda:2"])
def test_each_view_reaches_its_fields_device_with_unclipped_noise_too(photos, gpu, memory_format):
    erased = [*STEPS, T.RandomErasing(1, value="random")]
    options = {"transforms": [T.MultiView([erased, STEPS])], "memory_format": memory_format}
    batch = make(photos, device={"image": gpu}, **options).peek()
    assert places(dict(enumerate(batch["image"]))) == {0: gpu, 1: gpu}
    assert batch["image"][0].abs().max() > 3
    torch.testing.assert_close(batch, make(photos, **options).peek(), check_stride=True)


def test_cuda_means_the_current_device_and_the_configuration_says_which(photos):
    loader = make(photos, device=torch.device("cuda"))
    assert places(loader.peek()) == dict.fromkeys(["image", "label", "index"], "cuda:1")
    expected = {"device": "cuda:1", "upload": "native", "upload_reason": None}
    assert loader.config().items() >= expected.items()


def test_fields_go_to_their_own_devices_and_the_rest_can_be_pinned(photos):
    config = make(photos, device={"image": 0, "label": "cuda"}, pin_memory=True).config()
    batch = DataLoader.from_config(config).peek()
    assert places(batch) == {"image": "cuda:0", "label": "cuda:1", "index": "cpu"}
    assert batch["index"].is_pinned()


@pytest.mark.parametrize(
    ("device", "reason"),
    [
        ("cuda:2", "no kernel image"),
        ("cuda:3", "different values on cuda:3 than on the CPU"),
        ("cuda:4", "different values on cuda:4 than on the CPU"),
        ("cuda:5", "the driver supports CUDA 12"),
    ],
)
def test_torch_uploads_to_a_gpu_that_fails_the_check(photos, device, reason):
    loader = make(photos, device={"image": device, "label": "cuda:0"})
    assert loader.config()["upload"] == "torch"
    assert reason in loader.config()["upload_reason"]
    batches = run(loader)
    assert places(batches[0]) == {"image": device, "label": "cuda:0", "index": "cpu"}
    assert_same(batches, run(make(photos)))


def test_rocm_never_uses_the_cuda_code_even_beside_an_nvidia_card(photos, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.version, "hip", "6.4")
    loader = make(photos, device="cuda")
    assert "ROCm" in loader.config()["upload_reason"]
    assert_same(run(loader), run(make(photos)))


@pytest.mark.parametrize(("saved_on", "loaded_on"), [("cuda:2", "cuda:0"), ("cuda:0", "cuda:2")])
def test_a_configuration_from_another_machine_takes_this_ones_path(photos, saved_on, loaded_on):
    config = make(photos, device=saved_on).config() | {"device": loaded_on}
    assert DataLoader.from_config(config).config() == make(photos, device=loaded_on).config()


def test_the_current_stream_is_the_one_that_is_used(photos, cuda):
    batches = iter(make(photos, device="cuda"))
    next(batches)
    cuda.current_stream().cuda_stream = CAPTURING_STREAM
    with pytest.raises(dlcache.Error, match="cannot capture"):
        next(batches)


def test_deterministic_mode_fills_no_tensor(photos):
    loader = make(photos, device="cuda")
    assert filled_elements(lambda: run(loader)) == 0


@pytest.mark.parametrize("workers", [0, 2])
def test_no_batch_is_lost_while_torchs_cache_holds_the_gpus_memory(photos, cuda, workers):
    make(photos, device="cuda").close()  # The GPU is checked while it has room.
    # A tensor that is alive would keep a cached segment from being freed.
    tensors_alive = []
    cuda.empty_cache = lambda: (tensors_alive.append(len(cuda.on_gpus)), set_gpu_full(False))
    set_gpu_full(True)
    loader = make(photos, device="cuda", num_workers=workers)
    torch.testing.assert_close(run(loader), run(make(photos)))
    assert tensors_alive == [0]
    assert loader.config()["upload"] == "native"


def test_a_gpu_that_stays_full_is_named(photos):
    make(photos, device="cuda").close()
    set_gpu_full(True)
    with pytest.raises(dlcache.Error, match=r"cuda:1 does not have .* free.*Lower batch_size"):
        make(photos, device="cuda").peek()


def test_a_gpu_that_is_too_full_for_its_check_is_checked_again(photos, cuda):
    set_gpu_full(True)
    assert (
        "of GPU memory for dlcache's check"
        in make(photos, device=SPARE_GPU).config()["upload_reason"]
    )
    cuda.empty_cache = lambda: set_gpu_full(False)
    assert make(photos, device=SPARE_GPU).config()["upload"] == "native"


def test_an_iterator_keeps_its_loader_running(photos):
    batches = iter(make(photos, device="cuda"))
    gc.collect()
    assert len(list(batches)) == 7
