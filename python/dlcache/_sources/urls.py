"""Keeps the passwords and tokens in a URL out of everything that is shown or stored."""

import re
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any

# A password may hold a slash, but a port's number that is followed by one is no password.
_USER = re.compile(r"(?<=://)(?:[^/:@?]*:(?!\d+/)[^?]*|[^/?]*)@")
_QUERY = re.compile(r"(://[^\s?'\"]*)\?[^\s'\"]*")
_SECRET_OPTION = re.compile(
    "key|secret|token|pass|credential|auth|connection_string", re.IGNORECASE
)
# In these, the name before the "@" is that of a container.
_CONTAINER_FIRST = re.compile(r"(abfss?|az|wasbs?)://[^/:@]*@")


def is_url(path: Any) -> bool:
    return isinstance(path, str) and re.search(r"[A-Za-z0-9]://", path) is not None


def has_user(url: str) -> bool:
    return _USER.search(url) is not None and not _CONTAINER_FIRST.match(url)


def without_secrets(url: str) -> str:
    plain = _USER.sub("", url) if has_user(url) else url
    # A password with a question mark hides where the host starts.
    if re.search(r"://[^/:@?]*:(?!\d+[/?])[^@]*\?.*@", plain):
        plain = plain[: plain.index("://") + 3] + plain.rpartition("@")[2]
    return plain.partition("?")[0].rstrip("/")


def _secret_options(options: Any, is_secret: bool = False) -> Iterator[str]:
    if isinstance(options, Mapping):
        for name, value in options.items():
            yield from _secret_options(value, is_secret or bool(_SECRET_OPTION.search(str(name))))
    elif isinstance(options, str) and is_secret:
        yield options


def hide_secrets(text: str, url: str, storage_options: Mapping[str, Any]) -> str:
    """Takes a library's message, which may quote any part of the URL, escaped or not."""
    user = url.partition("://")[2].rpartition("@")[0] if "@" not in without_secrets(url) else ""
    query = url.partition("?")[2]
    pieces = [
        user,
        *re.split("[:/?#@]", user),
        query,
        *(pair.rpartition("=")[2] for pair in query.split("&")),
    ]
    secrets = {*pieces, *_secret_options(storage_options)}
    secrets |= {
        convert(secret)
        for secret in secrets
        for convert in (urllib.parse.quote, urllib.parse.unquote, str.lower)
    }
    text = _QUERY.sub(r"\1", _USER.sub("", text))
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***") if len(secret) > 2 else text
    return text
