"""The Python classes, their stub and the public C++ structs all follow the native table."""

import dataclasses
import inspect
import pickle
import re
import typing

import pytest
from programs import ROOT
from tools import transform_stubs

from dlcache import _core, _values
from dlcache import transforms as T

NAMES = [name for name in T.__all__ if name != "Transform"]


def test_the_stub_is_current():
    stub = (ROOT / "python/dlcache/transforms/__init__.pyi").read_text()
    assert stub == transform_stubs.stub(), "run `make stubs`"


@pytest.mark.parametrize("name", NAMES)
def test_a_class_has_every_member_of_its_struct_and_a_place_in_the_manual(name):
    files = [ROOT / "include/dlcache/transforms.hpp", *ROOT.glob("include/dlcache/transforms/*")]
    header = re.sub(r"//.*", "", "".join(file.read_text() for file in files))
    body = re.search(rf"^struct {name} \{{(\}};|.*?^\}};)", header, re.M | re.S)[1]
    members = re.findall(r"^  .*?(\w+)(?: = .*)?;$", body, re.M)
    assert [member.name for member in dataclasses.fields(getattr(T, name))] == members
    assert set(members) <= typing.get_type_hints(getattr(T, name)).keys()
    assert f"`{name}`" in (ROOT / "docs/reference/transforms.md").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_a_docstring_has_a_summary_line_and_describes_every_parameter_in_order(name):
    made = getattr(T, name)
    description, arguments = made.__doc__.split("\n\nArgs:\n")
    assert re.fullmatch(r"[A-Z].*\.", description.split("\n\n")[0])
    documented = re.findall(r"^    (\w+): \S", arguments, re.M)
    assert documented == list(inspect.signature(made).parameters)


def test_a_transform_is_a_frozen_value_that_pickles():
    crop = T.RandomApply([T.RandomCrop(8, fill=3), T.Normalize(0.5, 0.2, inplace=True)])
    assert pickle.loads(pickle.dumps(crop)) == crop
    assert dataclasses.replace(crop.transforms[0], size=9).size == (9, 9)
    assert len({crop, crop.transforms[0], T.RandomCrop((8, 8), fill=3.0)}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        crop.p = 1


def test_the_typed_codecs_and_those_of_the_format_are_the_native_ones():
    schema = (ROOT / "formats/manifest.schema.json").read_text()
    listed = re.findall(r'"(\w+)"', re.search(r'"codec": \{"enum": \[(.*)\]', schema)[1])
    assert list(typing.get_args(_values.Codec)) == listed == _core.codecs
