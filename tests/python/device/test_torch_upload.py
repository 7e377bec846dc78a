"""Uploads through torch, on a stand-in for torch.cuda that finds races between streams."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from simulated_torch import CAPTURING_STREAM, Stream, filled_elements, places, simulated_cuda

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

STEPS = [T.RandomResizedCrop(128), T.ToDtype(torch.float16, scale=True), T.Normalize(0.4, 0.3)]
HAS_GPU = torch.cuda.is_available()


@pytest.fixture(autouse=True)
def cuda(monkeypatch):
    monkeypatch.setenv("DLCACHE_UPLOAD", "torch")
    with simulated_cuda(monkeypatch) as cuda:
        yield cuda


def make(data, device="cuda", **options):
    usual = {"batch_size": 8, "shuffle": True, "seed": 1, "transforms": STEPS}
    return DataLoader(data, device=device, **usual | options)


def run(loader):
    return [*loader, loader.peek(), *loader]


def assert_same(batches, expected):
    torch.testing.assert_close(batches, expected, rtol=0, atol=0, check_stride=True)


def train(cuda, loader):
    for batch in loader:
        cuda.step(batch)


@pytest.mark.skipif(HAS_GPU, reason="dlcache's own CUDA code may work here")
def test_torch_uploads_where_this_build_of_dlcache_cannot(photos, monkeypatch):
    monkeypatch.delenv("DLCACHE_UPLOAD")
    loader = make(photos)
    assert loader.config()["upload"] == "torch"
    assert any(words in loader.config()["upload_reason"] for words in ("driver", "without CUDA"))
    assert_same(run(loader), run(make(photos, "cpu")))


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("workers", [0, 2])
def test_values_dtypes_and_strides_equal_the_cpus(photos, cuda, memory_format, dtype, workers):
    steps = [STEPS[0], T.ToDtype(dtype, scale=True), STEPS[2]]
    options = {"transforms": steps, "memory_format": memory_format}
    batches = run(make(photos, num_workers=workers, **options))
    train(cuda, batches)
    assert all(set(places(batch).values()) == {"cuda:1"} for batch in batches)
    assert_same(batches, run(make(photos, "cpu", **options)))


@pytest.mark.parametrize("memory_format", ["contiguous", "channels_last"])
def test_batches_from_a_map_take_the_same_way(photos, cuda, monkeypatch, memory_format):
    def with_mean(sample, rng):
        return sample | {"mean": np.float32(sample["image"].mean())}

    monkeypatch.delenv("DLCACHE_UPLOAD")
    options = {"map": with_mean, "memory_format": memory_format}
    loader = make(photos, **options)
    assert "map" in loader.config()["upload_reason"]
    batches = run(loader)
    train(cuda, batches)
    assert places(batches[0]) == dict.fromkeys(["index", "image", "label", "mean"], "cuda:1")
    assert_same(batches, run(make(photos, "cpu", **options)))


@pytest.mark.parametrize("pin_memory", [False, True])
def test_fields_go_to_their_own_devices(photos, cuda, pin_memory):
    batch = make(photos, {"image": 0, "label": "cuda"}, pin_memory=pin_memory).peek()
    cuda.step(batch)
    assert places(batch) == {"image": "cuda:0", "label": "cuda:1", "index": "cpu"}
    assert batch["index"].is_pinned() == pin_memory


def test_an_upload_waits_for_no_earlier_step(photos, cuda):
    train(cuda, make(photos))
    train(cuda, make(photos))
    (side,) = (stream for stream in cuda.streams if stream is not cuda.current_stream())
    assert side.after == {side: 2 * 7 * 3}


def test_each_batch_is_ready_on_the_stream_that_asked_for_it(photos, cuda):
    batches = iter(make(photos))
    for _ in range(7):
        with torch.cuda.stream(torch.cuda.Stream(1)):
            cuda.step(next(batches))
    assert cuda.faults == []


@pytest.mark.parametrize(
    ("owner", "method", "fault"),
    [(Stream, "wait_stream", "before it has arrived"), (torch.Tensor, "record_stream", "reused")],
)
def test_the_stand_in_notices_a_missing_call(photos, cuda, monkeypatch, owner, method, fault):
    monkeypatch.setattr(owner, method, lambda *arguments: None)
    train(cuda, make(photos))
    assert any(fault in found for found in cuda.faults)
    cuda.faults.clear()


def test_the_host_runs_four_batches_ahead_of_the_gpu_and_no_further(photos, cuda):
    stream, ahead = cuda.current_stream(), []
    for batch in make(photos):
        cuda.step({"image": batch["image"]})
        ahead.append(stream.after[stream] - cuda.awaited.get(stream, 0))
    # The step of the fifth last batch may have begun, and is not known to be done.
    assert ahead == [1, 2, 3, 4, 5, 5, 5]


def test_no_context_is_made_on_a_gpu_that_is_not_used(photos, cuda):
    cuda.device = 0
    train(cuda, make(photos, "cuda:3"))
    assert cuda.contexts == {3}


def test_a_capture_is_refused_before_anything_is_allocated_or_lost(photos, cuda):
    batches, stream = iter(make(photos)), cuda.current_stream()
    stream.cuda_stream = CAPTURING_STREAM
    with pytest.raises(dlcache.Error, match="cannot capture"):
        next(batches)
    assert not cuda.pinned
    stream.cuda_stream = 0
    assert_same(list(batches), list(make(photos, "cpu")))


@pytest.mark.parametrize("options", [{}, {"device": "cpu", "pin_memory": True}])
def test_deterministic_mode_fills_no_tensor(photos, options):
    assert filled_elements(lambda: torch.empty(100, pin_memory=True)) == 100
    loader = make(photos, **options)
    assert filled_elements(lambda: run(loader)) == 0


def test_the_configuration_holds_what_was_asked_for_and_rebuilds_the_loader(photos):
    loader = make(photos)
    config = json.loads(json.dumps(loader.config()))
    expected = {"device": "cuda:1", "pin_memory": False, "upload": "torch"}
    assert config.items() >= expected.items()
    rebuilt = DataLoader.from_config(config)
    assert rebuilt.config() == config
    assert_same(run(rebuilt), run(loader))
    assert "upload" not in dlcache.Loader.from_config(config | {"device": "cpu"}).config()


@pytest.mark.parametrize("words", ["bench --seconds 0.01", "preview -o sheet.png"])
def test_the_command_reads_that_configuration(photos, tmp_path, words):
    (tmp_path / "loader.json").write_text(json.dumps(make(photos).config()))
    command = [sys.executable, "-m", "dlcache", *words.split(), photos.path]
    done = subprocess.run(
        [*command, "--config", "loader.json"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"device": "cuda:7"}, dlcache.Error, "cuda:7: torch sees 7 GPU"),
        ({"device": "cuda:x"}, ValueError, '"cpu" or "cuda:N", not "cuda:x"'),
        ({"device": {"img": "cuda"}}, ValueError, 'dict has the key "img"'),
        ({"pin_memory": "yes"}, TypeError, "pin_memory must be"),
    ],
)
def test_a_wrong_option_is_named(photos, options, error, message):
    with pytest.raises(error, match=message):
        make(photos, **options)


def test_a_wrong_environment_variable_is_named(photos, monkeypatch):
    monkeypatch.setenv("DLCACHE_UPLOAD", "pytorch")
    with pytest.raises(ValueError, match='DLCACHE_UPLOAD must be "torch" or unset, not "pytorch"'):
        make(photos)


def test_several_iterators_share_one_loaders_uploads(photos, cuda):
    loader, reference = make(photos), make(photos, "cpu")
    pairs = list(zip(loader, loader, strict=True))
    train(cuda, [batch for pair in pairs for batch in pair])
    assert len(pairs) == 7
    assert_same(pairs, list(zip(reference, reference, strict=True)))


def test_a_loader_that_waits_for_its_group_leaves_the_gpus_alone_until_its_first_use(
    photos, cuda, tmp_path, monkeypatch
):
    loader = make(photos, distributed=True)
    assert (loader.config()["device"], cuda.contexts) == ("cuda", set())
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        cuda.device = 3
        assert places(loader.peek())["image"] == "cuda:3"
        assert loader.config().items() >= {"device": "cuda:3", "upload": "torch"}.items()
        assert cuda.contexts == {3}
    finally:
        torch.distributed.destroy_process_group()
