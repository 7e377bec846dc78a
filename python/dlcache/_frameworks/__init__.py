"""Lets Lightning, Accelerate and Transformers' Trainer treat a loader as they treat torch's.

They divide only a subclass of torch's DataLoader among the ranks, and do so by rebuilding it around
its dataset, which would drop a loader's transforms. None has a hook for another kind of loader. So
a few of their methods are wrapped. The wrappers act on dlcache's loaders, and pass everything else
on. No framework is imported here unless the program imports it.
"""

import importlib
import sys
import weakref
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For a module of a framework, the module of this package whose `adapt` takes it.
_ADAPTERS = {
    "accelerate": "accelerate",
    "lightning.pytorch.trainer.connectors.data_connector": "lightning",
    "pytorch_lightning.trainer.connectors.data_connector": "lightning",
    "transformers.trainer": "transformers",
}
_unadapted = set(_ADAPTERS)
_transformed: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def note_transformed(dataset: object) -> None:
    """Notes that a loader transforms this dataset's samples, which the dataset alone does not."""
    _transformed[id(dataset)] = dataset


def is_transformed(dataset: object) -> bool:
    return id(dataset) in _transformed


def any_imported() -> bool:
    return any(name in sys.modules for name in _ADAPTERS)


def adapt() -> None:
    """Adapts the frameworks that the program has imported, and each other one when it does."""
    sys.meta_path.insert(0, _LaterImports())
    for name in _ADAPTERS:
        if module := sys.modules.get(name):
            _adapt(module)


def _adapt(module: ModuleType) -> None:
    if (name := module.__name__) in _unadapted:
        _unadapted.remove(name)
        importlib.import_module(f"{__name__}.{_ADAPTERS[name]}").adapt(module)


class _LaterImports:
    """An import finder that leaves the finding to the others, and adapts what they load."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _unadapted:
            return None
        others = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            importer: Any = spec.loader
            execute = importer.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                _adapt(module)

            importer.exec_module = execute_and_adapt
        return spec
