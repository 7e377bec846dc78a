"""A pytest plugin that lets a suite be collected where its trainer is not installed.

Placeholders replace the trainers, and the libraries that are slow to import. The suite's own
modules and dlcache's are imported as usual.
"""

import importlib.machinery
import sys
import types

REPLACED = {"deeplabcut", "leech", "rastervision", "timm"}
REPLACED |= {"albumentations", "pandas", "rasterio", "scipy", "torch"}


class Anything(type):
    """A class that can be subclassed and called, and that has every attribute."""

    def __getattr__(cls, name):
        return placeholder(name)

    def __call__(cls, *arguments, **options):
        return placeholder("result")


def placeholder(name):
    if name == "__version__":
        return "999"
    if name.startswith("__"):
        raise AttributeError(name)
    return Anything(name, (), {})


class Finder:
    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] not in REPLACED:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return types.ModuleType(spec.name)

    def exec_module(self, module):
        module.__getattr__ = placeholder


sys.meta_path.insert(0, Finder())
