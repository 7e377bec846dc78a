"""Runs the executable while forked processes, threads or the calling thread answer its requests."""

import contextlib
import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from dlcache import _command, _core, _forking
from dlcache._sources import link

_T = TypeVar("_T")
# "caller" answers one request at a time, for an object that belongs to its thread.
Mode = Literal["processes", "threads", "caller"]


@contextlib.contextmanager
def _forked(work: Callable[[], None]) -> Iterator[None]:
    child = _forking.fork(work)
    try:
        yield
    finally:
        # While SIGCHLD is ignored, a child that has ended is gone already.
        with contextlib.suppress(ChildProcessError):
            if os.waitpid(child, os.WNOHANG)[0] == 0:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def call_in_fork(function: Callable[[], _T]) -> _T:
    """Calls it in a child process, so that later workers do not inherit the files that it opens."""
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
                "the worker process that read the first samples exited unexpectedly. To read them "
                "in this process and see why, pass num_workers=0"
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
