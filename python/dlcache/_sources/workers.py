"""Runs the executable while forked processes, threads or the calling thread answer its requests."""

import contextlib
import fcntl
import gc
import os
import pickle
import signal
import socket
import stat
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NoReturn, TypeVar

from dlcache import _command, _core
from dlcache._sources import link

_T = TypeVar("_T")
# "caller" answers one request at a time, for an object that belongs to its thread.
Mode = Literal["processes", "threads", "caller"]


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
def _forked(work: Callable[[], None]) -> Iterator[None]:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()  # Or the child would print what is buffered again.
    # The child must not collect this process's garbage, which may own threads that it lacks.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        child = os.fork()
        if child == 0:
            gc.freeze()
            gc.enable()
            _run_child(work)
    finally:
        if was_collecting:
            gc.enable()
    try:
        yield
    finally:
        # While SIGCHLD is ignored, a child that has ended is gone already.
        with contextlib.suppress(ChildProcessError):
            if os.waitpid(child, os.WNOHANG)[0] == 0:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def call_in_fork(function: Callable[[], _T]) -> _T:
    """What the function opens stays out of this process, and so out of the workers forked later."""
    ours, theirs = socket.socketpair()

    def work() -> None:
        try:
            outcome: tuple[bool, Any] = True, function()
        except (_core.Error, TypeError, ValueError) as error:
            outcome = False, error
        theirs.sendall(pickle.dumps(outcome))

    with ours, theirs, _forked(work):
        theirs.close()
        ours.setblocking(True)
        try:
            with ours.makefile("rb") as stream:
                succeeded, value = pickle.load(stream)
        except EOFError:
            raise _core.Error(
                "the process that read the first samples ended without an answer. With "
                "num_workers=0, they are read in this one"
            ) from None
    if not succeeded:
        raise value
    result: _T = value
    return result


def run_served(
    command: Sequence[str], handle: link.Handler, mode: Mode, count: int
) -> dict[str, Any]:
    """Returns the command's result. What a handler raised in this process is raised as it is."""
    failures: list[Exception] = []

    def handle_and_note(request: dict[str, Any], blobs: list[bytes]) -> link.Message:
        try:
            return handle(request, blobs)
        except (link.BadSampleError, link.RefusalError):
            raise
        except Exception as error:
            failures.append(error)
            raise

    with contextlib.ExitStack() as stack:
        pairs = [socket.socketpair() for _ in range(1 if mode == "caller" else count)]
        ends = [stack.enter_context(end) for pair in pairs for end in pair]

        def serve_alone(own: socket.socket) -> None:
            for end in ends:
                if end is not own:
                    end.close()
            link.serve(own, handle)

        for ours, theirs in pairs:
            theirs.setblocking(True)
            if mode == "processes":
                stack.enter_context(_forked(lambda: serve_alone(ours)))  # noqa: B023
                ours.close()
            elif mode == "threads":
                threading.Thread(
                    target=link.serve, args=(ours, handle_and_note), daemon=True
                ).start()

        def meanwhile() -> None:
            for _, theirs in pairs:
                theirs.close()
            if mode == "caller":
                link.serve(pairs[0][0], handle_and_note)

        try:
            return _command.finish(command, [theirs.fileno() for _, theirs in pairs], meanwhile)
        except _core.Error:
            if failures:
                raise failures[0] from failures[0].__cause__
            raise
