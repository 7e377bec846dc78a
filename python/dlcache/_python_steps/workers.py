"""The processes that run a loader's Python transforms, for python/bindings/step_workers.hpp.

They are forked, as torch's are, so transforms need not be picklable and a script needs no
`__main__` guard. Each shares one anonymous file with the loader, which does not count against the
size of /dev/shm.
"""

import contextlib
import functools
import io
import json
import math
import mmap
import os
import signal
import socket
import struct
import sys
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dlcache import _command, _core, _forking
from dlcache._python_steps import failures
from dlcache._python_steps.segment import NamedArray, Segment
from dlcache._seeding import WorkerSeeds

_MESSAGE = struct.Struct("QQ")
_ALIGNMENT = 64
_USUAL_BATCH = 256


class _Worker:
    """One process's side of the exchange."""

    def __init__(self, segments: Sequence[Segment], file: int, interruptible: bool) -> None:
        self._segments, self._file, self._interruptible = segments, file, interruptible
        self._memory = mmap.mmap(-1, 1)
        self._seeds = WorkerSeeds()
        self._steps = [[call.step for call in segment.calls] for segment in segments]

    def serve(self, connection: socket.socket) -> None:
        while message := connection.recv(_MESSAGE.size):
            start, length = _MESSAGE.unpack(message)
            self._reserve(start + length)
            try:
                reply, end = self._run(*json.loads(self._memory[start : start + length]))
            except BaseException as error:
                reply, end = failures.describe_exception(error), 0
            header = json.dumps(reply).encode()
            self._reserve(end + len(header))
            self._memory[end : end + len(header)] = header
            connection.send(_MESSAGE.pack(end, len(header)))

    def _reserve(self, size: int) -> None:
        if size > len(self._memory):
            size = max(size, os.fstat(self._file).st_size)
            os.ftruncate(self._file, size)
            self._memory = mmap.mmap(self._file, size)

    def _view(self, dtype: str, shape: Sequence[int], start: int) -> Any:
        return np.ndarray(shape, "int16" if dtype == "bfloat16" else dtype, self._memory, start)

    def _run(
        self, number: int, index: int, seed: int, described: list[Any]
    ) -> tuple[dict[str, Any], int]:
        given = [
            (name, self._view(dtype, shape, at), dtype) for name, dtype, shape, at in described
        ]
        if self._interruptible:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            work = functools.partial(self._segments[number].run, given, index, self._seeds.seed)
            arrays, times = self._seeds.run(self._steps[number], seed, work)
        finally:
            if self._interruptible:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
        written, end = self._write(arrays)
        return {"arrays": written, "times": times}, end

    def _write(self, arrays: list[NamedArray]) -> tuple[list[Any], int]:
        written, end = [], 0
        for name, array, dtype in arrays:
            self._reserve(end + array.nbytes)
            place = self._view(dtype, array.shape, end)
            if array.ndim == 3 and array.shape[2] <= 4 and not array.flags.c_contiguous:
                for channel in range(array.shape[2]):  # NumPy is slow at loops this short.
                    place[..., channel] = array[..., channel]
            else:
                place[...] = array
            written.append([name, dtype, array.shape, end])
            end += math.ceil(array.nbytes / _ALIGNMENT) * _ALIGNMENT
        return written, end


def _start(segments: Sequence[Segment], interruptible: bool) -> tuple[int, int, int]:
    """Returns a new worker's process id, and the descriptors of its socket and its memory."""
    parent = os.getpid()
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs, open(os.memfd_create("dlcache"), "r+b", buffering=0) as file:
        ours.setblocking(True)
        theirs.setblocking(True)

        def work() -> None:
            ours.close()
            _core.exit_with_parent(parent)
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                with contextlib.suppress(OSError):  # As the loader's threads do.
                    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(line_buffering=True)  # A worker ends by being killed.
            with contextlib.suppress(ConnectionError):
                _Worker(segments, file.fileno(), interruptible).serve(theirs)

        return _forking.fork(work), ours.detach(), os.dup(file.fileno())


class Workers:
    """The processes exit when this object is closed or collected, or when their parent exits."""

    def __init__(self, segments: Sequence[Segment], config: Mapping[str, Any]) -> None:
        """Forks one for each of the loader's threads, unless its workers do not persist."""
        self._process = os.getpid()
        threads, batch_size = config.get("num_workers"), config.get("batch_size")
        # An invalid value is left for the native loader to reject.
        count = _command.count_of(threads, _core.cores_for_this_rank() if threads is None else 1)
        handles: list[tuple[int, int, int]] = []
        try:
            for _ in range(count if segments and config.get("persistent_workers", True) else 0):
                # Without threads, the caller waits inside the step, and cannot see Ctrl-C.
                handles.append(_start(segments, interruptible=threads == 0))
        finally:
            results = 2 * _command.count_of(batch_size, _USUAL_BATCH) * len(segments)
            self.core = _core.StepWorkers(handles, results)
            self._close = weakref.finalize(self, self.core.close)
        if not handles:
            self.close()

    @property
    def are_running(self) -> bool:
        return self._close.alive and self._process == os.getpid()

    def close(self) -> None:
        self._close()
