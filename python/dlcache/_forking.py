"""Forks worker processes, which see this one's objects as they are, with nothing pickled."""

import contextlib
import fcntl
import gc
import os
import signal
import stat
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import NoReturn


def _own_file_positions() -> None:
    """Forked processes share each open file's position, so one's seek would move another's read."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            is_read = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY
            if descriptor > 2 and is_read and stat.S_ISREG(os.fstat(descriptor).st_mode):
                flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
                own = os.open(f"/proc/self/fd/{descriptor}", flags)
                os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
                os.dup2(own, descriptor, os.get_inheritable(descriptor))
                os.close(own)


def _run_child(work: Callable[[], None]) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        _own_file_positions()
        # As in torch's workers. A thread pool that the parent started would hang here.
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        work()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


@contextlib.contextmanager
def _without_opencv_threads() -> Iterator[None]:
    """A child cannot stop the threads of OpenCV's pool, which it lacks, so the parent does."""
    cv2 = sys.modules.get("cv2")
    threads = cv2.getNumThreads() if cv2 else 1
    if cv2 and threads > 1:
        cv2.setNumThreads(1)
    try:
        yield
    finally:
        if cv2 and threads > 1:
            cv2.setNumThreads(threads)


def fork(work: Callable[[], None]) -> int:
    """Runs `work` in a child, which then exits without any clean-up. Returns its process id."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()  # Or the child would print what is buffered again.
    # The child must not collect this process's garbage, which may own threads or GPU memory.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with _without_opencv_threads():
            child = os.fork()
            if child == 0:
                gc.freeze()
                gc.enable()
                _run_child(work)
    finally:
        if was_collecting:
            gc.enable()
    return child
