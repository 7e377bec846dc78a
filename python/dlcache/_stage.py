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
    """Copies a cache to a node's local storage or to a URL, as `dlcache stage` does.

    Only missing files are copied, and every byte that is copied is checked against its checksum.
    All ranks may call this at once with a local `dir`: one of them copies, and the others wait for
    it.

    Args:
        cache: The cache's folder, or a URL that fsspec supports. It is only read.
        dir: The folder in which the copy gets a subfolder of its own. It may also be a URL, such as
            `"s3://bucket/photos.dlcache"`, which then becomes the cache's folder itself.
        jobs: The number of files that are copied at once. The default is 8.
        prune: Afterwards deletes the copy's shards of earlier builds. Use it only when no job is
            reading them.
        overwrite: Allows the copy to replace a different cache that was written in its place.
        quiet: Prints no progress or notices.
        storage_options: Options for the URL's fsspec filesystem, such as credentials or an
            endpoint.

    Returns:
        The path of the copy, to pass to `Dataset`. If `dir` is a URL, the result is that URL as a
        string, without any password or query.

    Raises:
        dlcache.Error: The cache is damaged, `dir` lacks the space, or another cache is in the way.
    """
    flags = {"prune": prune, "overwrite": overwrite, "quiet": quiet}
    url = next((os.fsdecode(path) for path in (cache, dir) if urls.is_url(path)), None)
    if url is None and storage_options:
        raise ValueError(
            "storage_options applies only to a URL, but both cache and dir are local paths"
        )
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
