"""The process that the executable starts for a source or a URL that needs Python to read it."""

import ctypes
import os
import signal
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dlcache._sources import arrow_tables, link, remote, video

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class _Chooser:
    """The first request tells which handler is needed."""

    _handle: link.Handler

    def __call__(self, request: dict[str, Any], blobs: list[bytes]) -> link.Message:
        if request["ask"] == "connect":
            self._handle = remote.Remote()
        elif request["ask"] == "describe":
            source, folder, *files = (Path(os.fsdecode(blob)) for blob in blobs)
            options = request["options"]
            if options["format"] == "video":
                self._handle = video.VideoRecords(folder, files, options)
            else:
                self._handle = arrow_tables.open_files(folder, files, source == folder, options)
        return self._handle(request, blobs)


def _keep_freed_memory() -> None:
    """Clearing new memory for each batch of rows would take a twelfth of a build's time."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    library = ctypes.CDLL(None)
    library.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
    library.mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def main(descriptors: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The executable ends this process.
    _keep_freed_memory()
    handle = _Chooser()
    first, *others = (socket.socket(fileno=int(number)) for number in descriptors)
    for connection in others:
        threading.Thread(target=link.serve, args=(connection, handle), daemon=True).start()
    link.serve(first, handle)
    os._exit(0)
