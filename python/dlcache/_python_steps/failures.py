"""Carries a transform's exception from a worker to the caller, and keeps its type."""

import base64
import contextlib
import json
import pickle
import signal
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from dlcache import _core
from dlcache._dataset import Dataset
from dlcache._notes import add_note


class WorkerError(Exception):
    """Shows where in the worker process an exception was raised."""


def _survives_pickling(value: Any) -> bool:
    with contextlib.suppress(Exception):
        return type(pickle.loads(pickle.dumps(value))) is type(value)
    return False


def describe_exception(error: BaseException) -> dict[str, Any]:
    """Runs in the worker. An unpicklable class is sent as its id, which a fork preserves."""
    step = vars(error).pop("_dlcache_step", "a Python transform")
    kept: Any = error
    if not _survives_pickling(error) or pickle.loads(pickle.dumps(error)).args != error.args:
        arguments = tuple(one if _survives_pickling(one) else repr(one) for one in error.args)
        members = {name: value for name, value in vars(error).items() if _survives_pickling(value)}
        kept = [(id(kind), kind.__name__) for kind in type(error).__mro__], arguments, members
    return {
        "raised": base64.b64encode(pickle.dumps(kept)).decode(),
        "step": step,
        "traceback": "".join(traceback.format_exception(error)).encode(errors="replace").decode(),
    }


def _descendants(kind: type[BaseException]) -> Iterator[type[BaseException]]:
    yield kind
    for child in kind.__subclasses__():
        yield from _descendants(child)


def _rebuild(kept: Any) -> BaseException:
    if isinstance(kept, BaseException):
        return kept
    bases, arguments, members = kept
    known = {(id(kind), kind.__name__): kind for kind in _descendants(BaseException)}
    kind = next(known[base] for base in bases if base in known)
    error = kind.__new__(kind)
    error.args = arguments
    vars(error).update(members)
    return error


def user_exception(
    failure: _core.StepFailure, dataset: Dataset, on_death: Callable[[], None]
) -> BaseException:
    """Returns the exception that the user sees instead of the native loader's StepFailure."""
    report = json.loads(str(failure))
    key = dataset.key(report["index"])
    sample = f"sample {report['index']}" + (f" ({key!r})" if key else "")
    if "died" in report:
        on_death()
        is_killed = report["died"].endswith(f"signal {signal.SIGKILL.value}")
        advice = ". It may have run out of memory, so try a lower num_workers" if is_killed else ""
        return _core.Error(
            f"a worker process {report['died']} while running the Python transforms on "
            f"{sample}{advice}"
        )
    error = _rebuild(pickle.loads(base64.b64decode(report["raised"])))
    if isinstance(error, StopIteration):  # It would silently end the epoch.
        error = RuntimeError(f"{report['step']} raised StopIteration")
    note = f"{report['step']} raised this for {sample}"
    add_note(error, note)
    error.__cause__ = WorkerError(f"{note} in a worker process:\n\n{report['traceback']}")
    return error
