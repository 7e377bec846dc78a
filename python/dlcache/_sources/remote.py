"""Moves a cache's files to and from a URL for `dlcache stage`, which checks and orders them."""

import os
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from dlcache import _core
from dlcache._sources import link, urls

_T = TypeVar("_T")

_MANIFEST = "manifest.json"
# After a dropped connection, at most this much is fetched again.
_PIECE_BYTES = 16 << 20
_PAUSES = (0.2, 0.5, 1, 2, 4)


class _CutShortError(ConnectionError):
    pass


def _with_retries(action: Callable[[], _T]) -> _T:
    for pause in _PAUSES:
        try:
            return action()
        except Exception as error:
            is_lasting = isinstance(
                error,
                FileNotFoundError | PermissionError | NotImplementedError | ValueError | TypeError,
            )
            if is_lasting or "Credential" in type(error).__name__:
                raise
        time.sleep(pause)
    return action()


class Remote:
    """Handles the compiler's requests. A `url` that is passed here overrides the compiler's."""

    def __init__(
        self, url: str | None = None, storage_options: Mapping[str, Any] | None = None
    ) -> None:
        self._url, self._options = url or "", dict(storage_options or {})

    def __call__(self, request: dict[str, Any], blobs: list[bytes]) -> link.Message:
        if request["ask"] == "connect":
            self._url = self._url or os.fsdecode(blobs[0])
        try:
            return self._answer(request, blobs)
        except (_core.Error, link.UsageError):
            raise
        except Exception as error:
            cause = urls.hide_secrets(f"{type(error).__name__}: {error}", self._url, self._options)
        # Outside the handler, so that no traceback leads to the library's own message.
        raise _core.Error(f"cannot use {urls.without_secrets(self._url)!r}: {cause}")

    def _answer(self, request: dict[str, Any], blobs: list[bytes]) -> link.Message:
        match request["ask"]:
            case "connect":
                self._connect()
                return {"url": urls.without_secrets(self._url)}, []
            case "manifest":
                return {}, self._manifest()
            case "list":
                return {"sizes": _with_retries(self._sizes)}, []
            case "download":
                with open(blobs[0], "wb") as file:
                    file.writelines(self._pieces(request["name"], request["size"]))
            case "upload":
                return {
                    "sent": self._upload(blobs[0], request["name"], request["may_be_there"])
                }, []
            case "publish":
                self._publish(blobs[0])
            case _:
                _with_retries(lambda: self._files.rm_file(self._path(request["name"])))
        return {}, []

    def _connect(self) -> None:
        fsspec = link.require("fsspec", "a URL", "remote")
        scheme = self._url.partition("://")[0]
        if scheme in ("s3", "s3a"):
            link.require("s3fs", "an s3:// URL", "s3")
        if scheme in ("s3", "s3a", "gs", "gcs") and urls.has_user(self._url):
            raise link.UsageError(
                f"{scheme}:// URLs cannot contain credentials. Put them in the environment or in "
                "storage_options"
            )
        if "?" in self._url and scheme not in ("http", "https"):
            raise link.UsageError("only an http:// or https:// URL can have a query string")
        self._files, root = fsspec.core.url_to_fs(
            urllib.parse.unquote(self._url) if scheme == "file" else self._url,
            skip_instance_cache=True,
            **self._options,
        )
        self._root, mark, query = (
            root.partition("?") if scheme in ("http", "https") else (root, "", "")
        )
        self._root, self._query = self._root.rstrip("/"), mark + query

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}{self._query}"

    def _manifest(self) -> list[bytes]:
        self._files.invalidate_cache()
        try:
            return [_with_retries(lambda: self._files.cat_file(self._path(_MANIFEST)))]
        except FileNotFoundError:
            return []

    def _sizes(self) -> dict[str, int]:
        self._files.invalidate_cache()
        found = self._files.find(self._root, detail=True)
        # Some tools mark a folder with an empty object.
        return {
            ascii(path.removeprefix(self._root).lstrip("/"))[1:-1]: entry["size"] or 0
            for path, entry in found.items()
            if entry["type"] != "directory" and not path.endswith("/")
        }

    def _pieces(self, name: str, size: int) -> Iterator[bytes]:
        def fetch(start: int) -> bytes:
            end = min(start + _PIECE_BYTES, size)
            piece: bytes = self._files.cat_file(self._path(name), start=start, end=end)
            # A plain web server ignores the range, and sends the whole file.
            if len(piece) != end - start and (start > 0 or len(piece) != size):
                raise _CutShortError(f"{name} does not have the expected size of {size} bytes")
            return piece

        done = 0
        while done < size:
            try:
                piece = _with_retries(lambda: fetch(done))  # noqa: B023
            except FileNotFoundError:
                raise FileNotFoundError(
                    f"{name} is missing. Stage the cache to this URL again"
                ) from None
            done += len(piece)
            yield piece

    def _matches(self, local: bytes, name: str) -> bool:
        with open(local, "rb") as file:
            return all(
                piece == file.read(len(piece))
                for piece in self._pieces(name, os.path.getsize(local))
            )

    def _upload(self, local: bytes, name: str, may_be_there: bool) -> bool:
        if may_be_there and self._matches(local, name):
            return False
        # An object store has no folders, and would take this for a request to make its bucket.
        if not self._files.async_impl:
            self._files.makedirs(self._path(os.path.dirname(name)), exist_ok=True)

        def send() -> None:
            self._files.put_file(os.fsdecode(local), self._path(name))
            if not self._matches(local, name):
                raise OSError(f"{name} was damaged during the upload")

        _with_retries(send)
        return True

    def _publish(self, manifest: bytes) -> None:
        def send() -> None:
            if self._files.async_impl:
                self._files.pipe_file(self._path(_MANIFEST), manifest)  # An object appears whole.
            else:
                self._files.pipe_file(self._path("shards/0.unfinished"), manifest)
                self._files.mv(self._path("shards/0.unfinished"), self._path(_MANIFEST))
            if self._manifest() != [manifest]:
                raise OSError(f"{_MANIFEST} was damaged during the upload")

        if self._manifest() != [manifest]:
            _with_retries(send)
