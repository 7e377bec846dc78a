"""Running the executable. It does the compiling, so a training process never loads OpenCV."""

import json
import os
import pathlib
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from dlcache import _core, _values

EXECUTABLE = pathlib.Path(_core.__file__).with_name("bin") / "dlcache"
_WRONG_USAGE = 2


def absolute(path: _values.PathLike) -> str:
    """An absolute path cannot be taken for an option."""
    return os.path.join(os.getcwd(), os.fsdecode(_values.encode_path(path)))


def run(
    subcommand: str,
    paths: Sequence[_values.PathLike],
    values: Mapping[str, object],
    flags: Mapping[str, bool],
) -> dict[str, Any]:
    """Returns what `--json` prints. A value of None leaves its option out."""
    command = [str(EXECUTABLE), subcommand, "--json"]
    for name, value in values.items():
        command += [] if value is None else [f"--{name}", str(value)]
    for name, given in flags.items():
        if given not in (False, True):
            raise TypeError(f"{name.replace('-', '_')} must be True or False, not {given!r:.80}")
        command += [f"--{name}"] if given else []
    command += map(absolute, paths)

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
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
        raise _core.Error(f"`dlcache {subcommand}` ended{status} and gave no result") from None
    if "error" in result:
        raise (ValueError if result["status"] == _WRONG_USAGE else _core.Error)(result["error"])
    return result
