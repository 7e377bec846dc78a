"""Copying a cache to a node's own storage."""

import os
import pathlib

from dlcache import _command, _values


def stage(
    cache: _values.PathLike,
    dir: _values.PathLike,
    *,
    jobs: int | None = None,
    prune: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> pathlib.Path:
    """Runs `dlcache stage`, and returns the path of the copy, which is a folder within `dir`.

    Every rank may call it at once: one copies what is missing, and the others wait for it. A cache
    that was written over the copy is replaced only with `overwrite=True`.
    """
    flags = {"prune": prune, "overwrite": overwrite, "quiet": quiet}
    result = _command.run("stage", [cache, dir], {"jobs": jobs}, flags)
    # JSON cannot carry every name that `dir` may have, but the copy's own is plain.
    return pathlib.Path(_command.absolute(dir), os.path.basename(result["path"]))
