"""A stand-in for torch.cuda, in which a "GPU" tensor is a marked one in host memory.

Copies happen at once, but each stream keeps a record of the work that CUDA would order before its
next operation. Whatever would be a race on a real GPU is listed in `faults`. The rules are those of
torch's caching allocator: memory belongs to the stream that allocated it, and is reused there as
soon as it is freed, unless `record_stream` has named another.
"""

import contextlib
import dataclasses
import functools
import types
import weakref

import torch

from dlcache import _torch_upload

# The native simulation takes the stream with this handle to be capturing a graph.
CAPTURING_STREAM = 0xCAFE


class Stream:
    def __init__(self, cuda, gpu):
        self.cuda, self.gpu = cuda, gpu
        self.cuda_stream = 7 + len(cuda.streams)
        # For each stream, how many of its operations come before this stream's next one.
        self.after = {self: 0}
        cuda.streams.append(self)
        cuda.contexts.add(gpu)

    def queue(self):
        """Adds an operation, and returns its place for `follows`."""
        self.after[self] += 1
        return self, self.after[self]

    def follows(self, operation):
        stream, count = operation
        return self.after.get(stream, 0) >= count

    def wait_stream(self, other):
        _merge(self.after, other.after)

    def record_event(self):
        before = dict(self.after)
        return types.SimpleNamespace(synchronize=lambda: _merge(self.cuda.awaited, before))


def _merge(counts, others):
    for stream, count in others.items():
        counts[stream] = max(count, counts.get(stream, 0))


@dataclasses.dataclass
class Block:
    """The GPU memory of one storage."""

    owner: Stream
    # The memory may have been freed by any earlier operation of its stream.
    free_after: tuple
    upload: tuple | None = None
    uses: list = dataclasses.field(default_factory=list)
    recorded: set = dataclasses.field(default_factory=set)


class Cuda:
    """There are seven GPUs, as in the native simulation. The current one is 1."""

    def __init__(self):
        self.device = 1
        self.streams, self.current_streams = [], {}
        self.faults = []
        # The GPUs on which a CUDA context was made.
        self.contexts = set()
        # For each stream, how many of its operations the host has waited for.
        self.awaited = {}
        # The storages that are alive.
        self.pinned, self.on_gpus = weakref.WeakSet(), weakref.WeakSet()
        # The size of each tensor that had to be copied into pinned memory.
        self.pinned_copies = []
        self.can_pin = True
        self.empty_cache = lambda: None

    def pinned_bytes(self):
        """As torch's allocator holds them, with each size rounded up to a power of two."""
        return sum(1 << (s.nbytes() - 1).bit_length() for s in self.pinned if s.nbytes())

    def current_stream(self, gpu=None):
        gpu = self.device if gpu is None else gpu
        if gpu not in self.current_streams:
            self.current_streams[gpu] = Stream(self, gpu)
        return self.current_streams[gpu]

    @contextlib.contextmanager
    def on_device(self, gpu):
        previous, self.device = self.device, gpu
        self.contexts.add(gpu)
        try:
            yield
        finally:
            self.device = previous

    @contextlib.contextmanager
    def on_stream(self, stream):
        previous = self.current_stream(stream.gpu)
        self.current_streams[stream.gpu] = stream
        try:
            with self.on_device(stream.gpu):
                yield
        finally:
            self.current_streams[stream.gpu] = previous
            self.contexts.add(self.device)  # torch selects the earlier device in earnest.

    def step(self, batch):
        """Queues a training step that reads the batch on each GPU's current stream."""
        for name, tensor in batch.items():
            if block := _block_of(tensor):
                stream = self.current_stream(block.owner.gpu)
                if block.upload and not stream.follows(block.upload):
                    self.faults.append(f"{name} is read before it has arrived")
                block.uses.append(stream.queue())

    def install(self, monkeypatch):
        resize, copy = torch.UntypedStorage.resize_, torch.Tensor.copy_

        def allocate(empty, *shape, device=None, pin_memory=False, **options):
            tensor = empty(*shape, **options)
            storage = tensor.untyped_storage()
            if pin_memory:
                self._pin(storage, storage.nbytes())
            elif device is not None and torch.device(device).type == "cuda":
                storage.block = self._new_block(storage, torch.device(device).index)
            return tensor

        def reallocate(storage, size):
            if storage in self.pinned:
                self._pin(storage, size)
            elif hasattr(storage, "block"):
                storage.block = self._new_block(storage, storage.block.owner.gpu)
            return resize(storage, size)

        def pin_memory(tensor):
            if is_pinned(tensor):
                return tensor
            self.pinned_copies.append(tensor.nbytes)
            storage = torch.UntypedStorage(tensor.nbytes)
            self._pin(storage, tensor.nbytes)
            return copy(tensor.new_empty(0).set_(storage, 0, tensor.shape, tensor.stride()), tensor)

        def is_pinned(tensor):
            return tensor.untyped_storage() in self.pinned

        def upload(target, source, non_blocking=False):
            if block := _block_of(target):
                stream = self.current_stream(block.owner.gpu)
                if not (non_blocking and is_pinned(source) and source.stride() == target.stride()):
                    self.faults.append("a copy blocks the host")
                if not stream.follows(block.free_after):
                    self.faults.append("a copy overwrites memory that earlier work may still use")
                block.upload = stream.queue()
                block.uses.append(block.upload)
            return copy(target, source)

        def is_capturing():
            return self.current_stream().cuda_stream == CAPTURING_STREAM

        for owner, replacements in {
            torch: {
                name: functools.partial(allocate, getattr(torch, name))
                for name in ("empty", "empty_strided")
            },
            torch.version: {"cuda": "13.0", "hip": None},
            torch.UntypedStorage: {"resize_": reallocate},
            torch.Tensor: {
                "pin_memory": pin_memory,
                "is_pinned": is_pinned,
                "copy_": upload,
                "record_stream": lambda tensor, stream: _block_of(tensor).recorded.add(stream),
            },
            torch.cuda: {
                "is_available": lambda: True,
                "device_count": lambda: 7,
                "current_device": lambda: self.device,
                "current_stream": self.current_stream,
                "device": self.on_device,
                "stream": self.on_stream,
                "Stream": lambda gpu: Stream(self, gpu),
                "is_current_stream_capturing": is_capturing,
                "empty_cache": lambda: self.empty_cache(),
            },
        }.items():
            for name, replacement in replacements.items():
                monkeypatch.setattr(owner, name, replacement)

    def _pin(self, storage, size):
        if size and not self.can_pin:
            raise RuntimeError("CUDA error: out of memory")
        self.pinned.add(storage)

    def _new_block(self, storage, gpu):
        stream = self.current_stream(gpu)
        block = Block(stream, free_after=(stream, stream.after[stream]))
        self.on_gpus.add(storage)
        weakref.finalize(storage, self._free, block)
        return block

    def _free(self, block):
        for use in block.uses:
            if use[0] not in block.recorded and not block.owner.follows(use):
                self.faults.append("memory is reused while another stream may still use it")


def _block_of(value):
    return getattr(value.untyped_storage(), "block", None) if torch.is_tensor(value) else None


def places(batch):
    """The device of each tensor of a batch."""
    blocks = {name: _block_of(value) for name, value in batch.items() if torch.is_tensor(value)}
    return {name: f"cuda:{block.owner.gpu}" if block else "cpu" for name, block in blocks.items()}


@contextlib.contextmanager
def simulated_cuda(monkeypatch):
    """Installs the stand-in, and fails if it has found a fault by the end."""
    cuda = Cuda()
    cuda.install(monkeypatch)
    _torch_upload._side_stream.cache_clear()
    try:
        yield cuda
    finally:
        _torch_upload._side_stream.cache_clear()
    assert cuda.faults == []


def filled_elements(action):
    """Counts the elements that torch fills while `action` runs in deterministic mode."""
    torch.use_deterministic_algorithms(True)
    try:
        activities = [torch.profiler.ProfilerActivity.CPU]
        with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
            action()
        assert torch.utils.deterministic.fill_uninitialized_memory
    finally:
        torch.use_deterministic_algorithms(False)
    fills = [event for event in profile.events() if event.name == "aten::fill_"]
    return sum(torch.Size(event.input_shapes[0]).numel() for event in fills)
