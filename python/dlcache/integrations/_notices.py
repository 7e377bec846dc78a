"""How integrations say what they leave to the trainer's own code."""

import functools
import logging


class NotNativeError(Exception):
    """Names a setting or a source that dlcache cannot stand in for."""


@functools.cache
def notice(text: str) -> None:
    """Warns once for each text."""
    logging.getLogger("dlcache").warning("dlcache: %s", text)


def notice_fallback(lack: NotNativeError | str) -> None:
    notice(
        f"{lack} is not supported natively, so the trainer's own transforms run in Python on the "
        "cached images, which is slower"
    )
