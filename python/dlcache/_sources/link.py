"""Answers the compiler's requests on a socket. lib/sources/records/python_link.cpp asks them."""

import contextlib
import errno
import importlib
import json
import socket
import struct
import traceback
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from dlcache import _core

Blob = bytes | memoryview
# JSON, and what JSON cannot carry.
Message = tuple[dict[str, Any], Sequence[Blob]]
Handler = Callable[[dict[str, Any], list[bytes]], Message]

# These are faults of the machine, not of the sample that was being read.
_SYSTEM_FAULTS = {errno.EIO, errno.ESTALE, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ENOSPC}
_SOCKET_BUFFER_BYTES = 1 << 22


class BadSampleError(Exception):
    """One sample cannot be read. `on_error` decides what becomes of it."""


class UsageError(ValueError):
    """An option does not suit the source."""


class RefusalError(_core.Error):
    """An error that other options avoid. Each remedy is a purpose and the options to pass."""

    def __init__(self, message: str, remedies: Sequence[tuple[str, Mapping[str, str]]]) -> None:
        super().__init__(message, remedies)
        self.remedies = remedies

    def __str__(self) -> str:
        return str(self.args[0])

    def as_arguments(self) -> str:
        """Returns the message, with each remedy as the arguments to add to `dlcache.build`."""
        lines = [
            f"{purpose}, pass " + ", ".join(f"{name}={value!r}" for name, value in options.items())
            for purpose, options in self.remedies
        ]
        return ".\n".join([str(self), *lines])


def require(module: str, purpose: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise _core.Error(
            f"{purpose} needs {error.name}. To install it, run: pip install 'dlcache[{extra}]'"
        ) from None


def describe_error(error: BaseException) -> str:
    """Returns the message. For an exception from other code, it adds the type, file and line."""
    if isinstance(error, BadSampleError | UsageError | _core.Error):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" (in {frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def is_system_fault(error: BaseException) -> bool:
    return isinstance(error, MemoryError | ConnectionError | TimeoutError | ImportError) or (
        isinstance(error, OSError) and error.errno in _SYSTEM_FAULTS
    )


def _report(error: Exception) -> dict[str, Any]:
    text = describe_error(error).encode(errors="backslashreplace").decode()
    if isinstance(error, RefusalError):
        return {"error": text, "kind": "refusal", "remedies": error.remedies}
    if isinstance(error, BadSampleError):
        return {"error": text, "kind": "sample"}
    return {"error": text, "kind": "usage" if isinstance(error, UsageError) else "fatal"}


def _send(connection: socket.socket, head: dict[str, Any], blobs: Sequence[Blob]) -> None:
    pieces = [json.dumps(head).encode(), *blobs]
    pieces.insert(0, struct.pack(f"<{len(pieces) + 1}Q", len(pieces), *map(len, pieces)))
    # One call wakes the compiler once. It sends less than all only if a signal interrupts it.
    sent = connection.sendmsg(pieces[:512], [], socket.MSG_NOSIGNAL)
    for piece in pieces:
        if sent < len(piece):
            connection.sendall(memoryview(piece)[sent:], socket.MSG_NOSIGNAL)
        sent = max(sent - len(piece), 0)


def serve(connection: socket.socket, handle: Handler) -> None:
    """Returns when the compiler closes its end, or ends."""
    connection.setblocking(True)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
    with connection.makefile("rb") as stream, contextlib.suppress(ConnectionError):
        while start := stream.read(8):
            count = int.from_bytes(start, "little")
            sizes = struct.unpack(f"<{count}Q", stream.read(8 * count))
            request, *blobs = map(stream.read, sizes)
            try:
                reply = handle(json.loads(request), blobs)
            except Exception as error:
                reply = _report(error), []
            _send(connection, *reply)
