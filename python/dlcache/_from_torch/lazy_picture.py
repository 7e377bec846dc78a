"""A Pillow image that is read from its dataset only if the program uses it."""

import functools
from collections.abc import Callable
from typing import Any


@functools.cache
def _lazy_class() -> type:
    from PIL import Image

    class LazyPicture(Image.Image):
        def __init__(self, read: Callable[[], Any]) -> None:
            object.__setattr__(self, "_read", read)

        def __getattribute__(self, name: str) -> Any:
            if name == "__class__":
                return LazyPicture
            # It turns into the real image, so this runs once.
            real = object.__getattribute__(self, "_read")()
            object.__setattr__(self, "__dict__", vars(real))
            object.__setattr__(self, "__class__", type(real))
            return getattr(self, name)

    return LazyPicture


def lazy_picture(read: Callable[[], Any]) -> Any:
    return _lazy_class()(read)
