"""The Python reference is generated from the docstrings, so each must describe its parameters."""

import functools
import importlib
import inspect
import re

import pytest

MODULES = ["", ".detection", ".fields", ".presets", ".samplers", ".torch", ".views"]


def members_of(cls):
    for name, member in vars(cls).items():
        member = getattr(member, "__func__", member)
        is_property = isinstance(member, property | functools.cached_property)
        if not name.startswith("_") and (is_property or inspect.isfunction(member)):
            yield name, member


def public_objects(module):
    """Yields each exported class and function, and the members that each class defines."""
    for name in module.__all__:
        value = getattr(module, name)
        yield name, value
        if inspect.isclass(value):
            yield from ((f"{name}.{part}", member) for part, member in members_of(value))


def parameters_of(value):
    """A class that inherits its constructor leaves the parameters to its base's docstring."""
    function = vars(value).get("__init__") if inspect.isclass(value) else value
    if not inspect.isfunction(function):
        return []
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def documented_arguments(value):
    section = re.search(r"^Args:\n(.*?)(\n\n|\Z)", inspect.getdoc(value), re.DOTALL | re.MULTILINE)
    return re.findall(r"^    \**(\w+):", section[1], re.MULTILINE) if section else []


@pytest.mark.parametrize("module", [f"dlcache{suffix}" for suffix in MODULES])
def test_every_public_name_has_a_docstring_that_lists_its_parameters_in_order(module):
    objects = dict(public_objects(importlib.import_module(module)))
    assert [name for name, value in objects.items() if not value.__doc__] == []
    documented = {name: documented_arguments(value) for name, value in objects.items()}
    assert documented == {name: parameters_of(value) for name, value in objects.items()}
