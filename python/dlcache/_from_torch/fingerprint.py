"""Notices that a program has changed an object, such as a step of a transform, between epochs."""

import collections
import dis
import functools
import hashlib
import logging
import os
import pathlib
import pickle
import sys
import types
import zlib
from typing import Any

import numpy as np
import torch

from dlcache._from_torch.generators import GENERATORS
from dlcache._sources.python_datasets import has_base
from dlcache._translation import library_of
from dlcache._user_code import is_users, names_in

# Of a larger array, only evenly spaced rows of about this size in all are compared.
_MAX_ARRAY_BYTES = 1 << 28
# These are not settings of the program, and some of them change as it runs.
_BY_IDENTITY = (types.ModuleType, logging.Logger, torch.utils.data.DataLoader)
_READING_METHODS = ("__call__", "__getitem__", "__getitems__", "__len__")
_HOOKS = frozenset(vars(torch.nn.Module()))


@functools.cache
def _global_names(code: types.CodeType) -> tuple[str, ...]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    inner = (value for value in code.co_consts if isinstance(value, types.CodeType))
    return tuple(dict.fromkeys([*names, *(name for one in inner for name in _global_names(one))]))


def variables_of(function: types.FunctionType) -> dict[str, Any]:
    """Returns the enclosed and global variables that a function of the program's own reads."""
    if not is_users(function.__globals__.get("__name__")):
        return {}
    code, known = function.__code__, function.__globals__
    found = {name: known[name] for name in _global_names(code) if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if cell != types.CellType():  # An empty cell has no contents.
            found[name] = cell.cell_contents
    return found


def _is_programs(module: str) -> bool:
    """Whether the module is a part of the program, and not of Python or an installed package."""
    if not is_users(module):
        return False
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    return module == "__main__" or not any(
        f"/{kind}-packages/" in file for kind in ("site", "dist")
    )


def _describe_function(function: types.FunctionType) -> Any:
    """Of a module such as `config`, only the attributes that the function names count."""
    code, variables = function.__code__, variables_of(function)
    settings = [
        [vars(value).get(name) for name in names_in(code)]
        for value in variables.values()
        if isinstance(value, types.ModuleType) and _is_programs(value.__name__)
    ]
    return id(code), function.__defaults__, function.__kwdefaults__, variables, settings


def _describe_class(kind: type) -> Any:
    """A class may hold settings, as in `CFG.size`, and its methods may read global ones."""
    return id(kind), [
        (name, member)
        for base in kind.__mro__
        if _is_programs(str(base.__module__))
        for name, member in vars(base).items()
        if not name.startswith("__") or name in _READING_METHODS
    ]


def _describe_array(value: Any) -> Any:
    if isinstance(value, np.memmap):
        return value.filename, value.offset, value.shape
    if isinstance(value, torch.Tensor):
        if value.device.type != "cpu" or value.layout != torch.strided:
            return id(value), value._version
        plain = value.as_subclass(torch.Tensor).detach()
        value = (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy()
    if value.dtype.hasobject:
        return value.tolist()
    rows = np.atleast_1d(value)[:: 1 + value.nbytes // _MAX_ARRAY_BYTES]
    return value.shape, value.dtype.str, zlib.crc32(np.ascontiguousarray(rows).view(np.uint8).data)


def _describe(value: Any) -> Any:
    if isinstance(value, np.ndarray | torch.Tensor):
        return _describe_array(value)
    if isinstance(value, GENERATORS):
        return None
    if isinstance(value, types.FunctionType):
        return _describe_function(value)
    if isinstance(value, type):
        return _describe_class(value)
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if isinstance(value, property):
        return value.fget
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, dict | list | tuple | collections.deque):
        items = list(value.items() if isinstance(value, dict) else value)
        return items, getattr(value, "__dict__", None)
    if isinstance(value, _BY_IDENTITY) or type(value).__module__.startswith("dlcache."):
        return id(value)
    own = {
        name: getattr(value, name, None)
        for base in type(value).__mro__
        for name in (vars(base) if "__slots__" in vars(base) else ())
        if isinstance(vars(base)[name], types.MemberDescriptorType)
    }
    if not own and not hasattr(value, "__dict__"):
        return id(value)
    own |= getattr(value, "__dict__", {})
    if library_of(value) == "albumentations":
        own.pop("params", None)  # These are the draws of its last call.
    if isinstance(value, torch.nn.Module):
        own = {name: member for name, member in own.items() if name not in _HOOKS or member}
    return type(value), own


class _Fingerprinter(pickle.Pickler):
    """Python's pickler walks large lists and dicts quickly. Its output is never loaded."""

    def reducer_override(self, value: Any) -> Any:
        if value is list:
            return NotImplemented
        if isinstance(value, np.generic | range | pathlib.PurePath):
            return list, (), repr(value)
        if has_base(value, "pandas", "NDFrame"):
            columns = value.items() if value.ndim == 2 else [(None, value)]
            return list, (), [value.index.to_numpy(), *((k, v.to_numpy()) for k, v in columns)]
        return list, (), _describe(value)


def fingerprint(value: Any) -> bytes:
    """Returns bytes that change with the value's attributes. They hold only for this process."""
    state = hashlib.blake2b(digest_size=16)
    try:
        _Fingerprinter(types.SimpleNamespace(write=state.update), protocol=4).dump(value)
    except Exception:
        return os.urandom(16)  # What cannot be compared may have changed.
    return state.digest()
