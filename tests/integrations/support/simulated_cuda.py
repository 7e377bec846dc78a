"""torch's CUDA streams on the host. A "GPU" tensor is a host tensor that has a `place`.

A copy to the GPU happens as late as CUDA allows: when the consumer's stream waits for an event that
follows it. Until then its destination holds garbage.
"""

import contextlib
import types

import torch

GARBAGE = 77


class Stream:
    def __init__(self, device):
        self.device = device
        self.pending = []

    def record_event(self):
        return types.SimpleNamespace(stream=self, copies=list(self.pending))

    def wait_event(self, event):
        for copy in event.copies:
            copy()
        event.stream.pending = [copy for copy in event.stream.pending if copy not in event.copies]


def install(monkeypatch):
    """There are two GPUs, and the current one is 1.

    The result has `current`, the current stream, and `uploads`, the tensors that were sent.
    """
    state = types.SimpleNamespace(current=Stream(torch.device("cuda", 1)), uploads=[])
    default, empty, to = state.current, torch.empty, torch.Tensor.to

    @contextlib.contextmanager
    def use(stream):
        earlier, state.current = state.current, stream
        yield
        state.current = earlier

    def pin(tensor):
        pinned = tensor.clone()
        pinned.pinned = True
        return pinned

    def move(tensor, *arguments, **options):
        if not arguments or getattr(arguments[0], "type", None) != "cuda":
            return to(tensor, *arguments, **options)
        if getattr(tensor, "place", None) == arguments[0]:
            return tensor
        assert getattr(tensor, "pinned", False), "the copy would block the host"
        assert options == {"non_blocking": True}, "the copy would block the host"
        assert state.current is not default, "the copy would wait for the training step"
        moved = torch.full_like(tensor, GARBAGE)
        moved.place, moved.users = arguments[0], []
        state.current.pending.append(lambda: moved.copy_(tensor))
        state.uploads.append(moved)
        return moved

    def unpinned(*shape, pin_memory=False, **options):
        return empty(*shape, **options)

    monkeypatch.setattr(torch, "empty", unpinned)
    monkeypatch.setattr(torch.Tensor, "to", move)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda self, user: self.users.append(user))
    monkeypatch.setattr(torch.cuda, "Stream", Stream)
    monkeypatch.setattr(torch.cuda, "stream", use)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device=None: state.current)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return state


def members(batch):
    return list(batch.values() if isinstance(batch, dict) else batch)


def assert_uploaded(batches, expected, cuda):
    """Each batch is on the GPU and equals the expected one as soon as it is given."""
    assert len(expected) > 3
    for number, (batch, wanted) in enumerate(zip(batches, expected, strict=True)):
        for value, other in zip(members(batch), members(wanted), strict=True):
            if torch.is_tensor(other):
                assert (value.place, value.users) == (torch.device("cuda", 1), [cuda.current])
                torch.testing.assert_close(value, other, atol=0, rtol=0)
            else:
                assert value == other
        started = len(cuda.uploads) // sum(map(torch.is_tensor, members(batch)))
        assert started == (min(number + 2, len(expected)) if number else 1)
