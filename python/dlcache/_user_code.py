"""Tells a program's own code from that of the libraries, and lists the names that code uses."""

import functools
import sys
import types

# The code of these packages reads none of the program's settings, and no random generator except
# the global ones and its arguments.
_KNOWN_PACKAGES = {
    "PIL", "albumentations", "cv2", "dlcache", "numpy", "pandas", "timm", "torch", "torchvision"
}  # fmt: skip


def is_users(module: object) -> bool:
    """Whether the module of this name is outside the standard library and the known packages."""
    package = str(module).partition(".")[0]
    return package not in _KNOWN_PACKAGES and package not in sys.stdlib_module_names


@functools.cache
def names_in(code: types.CodeType) -> tuple[str, ...]:
    """Returns the names of the globals and attributes that the code and its nested code use."""
    inner = (value for value in code.co_consts if isinstance(value, types.CodeType))
    return (*code.co_names, *(name for one in inner for name in names_in(one)))
