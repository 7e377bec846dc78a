"""Running the executable. It does the compiling, so a training process never loads OpenCV."""

import json
import os
import pathlib
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dlcache import _core, _values
from dlcache._sources import urls

EXECUTABLE = pathlib.Path(_core.__file__).with_name("bin") / "dlcache"
_WRONG_USAGE = 2
_MAX_JOBS = 1024


def absolute(path: _values.PathLike) -> str:
    """An absolute path cannot be taken for an option."""
    return os.path.join(os.getcwd(), os.fsdecode(_values.encode_path(path)))


def words(
    subcommand: str,
    paths: Sequence[_values.PathLike],
    values: Mapping[str, object],
    flags: Mapping[str, bool],
    name: str | None = None,
) -> list[str]:
    """Returns the command's arguments. A value of None leaves its option out.

    `name` comes before the paths, and is passed as it is.
    """
    command = [subcommand, "--json"]
    for option, value in values.items():
        command += [] if value is None else [f"--{option}", str(value)]
    for flag, given in flags.items():
        if given not in (False, True):
            raise TypeError(f"{flag.replace('-', '_')} must be True or False, not {given!r:.80}")
        command += [f"--{flag}"] if given else []
    return [*command, *([] if name is None else [name]), *map(_argument, paths)]


def _argument(path: _values.PathLike) -> str:
    return os.fsdecode(path) if urls.is_url(path) else absolute(path)


def count_of(jobs: Any, default: int) -> int:
    """Returns the number of workers for `jobs`. The executable refuses a value that is wrong."""
    return int(jobs) if str(jobs).isdecimal() and 1 <= int(jobs) <= _MAX_JOBS else default


def environment() -> dict[str, str]:
    """The executable starts this Python for the sources and URLs that need one."""
    return {"DLCACHE_PYTHON": sys.executable, **os.environ}


def run(
    subcommand: str,
    paths: Sequence[_values.PathLike],
    values: Mapping[str, object],
    flags: Mapping[str, bool],
) -> dict[str, Any]:
    """Returns what `--json` prints."""
    return finish(words(subcommand, paths, values, flags))


def finish(
    arguments: Sequence[str],
    sockets: Sequence[int] = (),
    meanwhile: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Runs the executable, hands it the sockets, and calls `meanwhile` once it has started."""
    subcommand = arguments[0]
    command = [str(EXECUTABLE), *arguments]
    command += ["--sockets", ",".join(map(str, sockets))] if sockets else []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        pass_fds=sockets,
        env=environment(),
    ) as process:
        try:
            meanwhile()
            output = process.communicate()[0]
        except BaseException:
            process.send_signal(signal.SIGTERM)  # It removes what it has left unfinished.
            process.communicate()
            raise
    # The outcome is read from the output, since every exit status is 0 while SIGCHLD is ignored.
    try:
        result: dict[str, Any] = json.loads(output)
    except ValueError:
        status = f" with status {process.returncode}" if process.returncode else ""
        raise _core.Error(
            f"`dlcache {subcommand}` exited{status} without reporting a result"
        ) from None
    if "error" in result:
        raise (ValueError if result["status"] == _WRONG_USAGE else _core.Error)(result["error"])
    return result
