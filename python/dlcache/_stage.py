"""Copying a cache to a node's own storage, or to a URL."""

import os
import pathlib
from collections.abc import Mapping
from typing import Any

from dlcache import _command, _values
from dlcache._sources import remote, urls, workers

# As many files as the command copies at once by default.
_JOBS = 8


def stage(
    cache: _values.PathLike,
    dir: _values.PathLike,
    *,
    jobs: int | None = None,
    prune: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    """Runs `dlcache stage`, and returns the path of the copy, which is a folder within `dir`.

    Every rank may call it at once: one copies what is missing, and the others wait for it. A cache
    that was written over the copy is replaced only with `overwrite=True`.

    Either of the two may be a URL, whose filesystem fsspec makes with `storage_options`. As `dir`
    it becomes the cache's own folder, and the result is that URL as a string, without its secrets.
    """
    flags = {"prune": prune, "overwrite": overwrite, "quiet": quiet}
    url = next((os.fsdecode(path) for path in (cache, dir) if urls.is_url(path)), None)
    if url is None and storage_options:
        raise ValueError("storage_options needs a URL")
    # Other users can see a process's arguments.
    paths = [urls.without_secrets(os.fsdecode(p)) if urls.is_url(p) else p for p in (cache, dir)]
    command = _command.words("stage", paths, {"jobs": jobs}, flags)
    if url is None:
        result = _command.finish(command)
    else:
        result = workers.run_served(
            command, remote.Remote(url, storage_options), "threads", _command.count_of(jobs, _JOBS)
        )
    if urls.is_url(dir):
        return result["path"]
    # JSON cannot carry every name that `dir` may have, but the copy's own is plain.
    return pathlib.Path(_command.absolute(dir), os.path.basename(result["path"]))
