"""The check that stops `make wheel`, tried on real files of the wheels' environment."""

import dataclasses
import pathlib

import pytest
from installing import ROOT
from tools import wheel_licences

WORK = (ROOT / "build/wheel").resolve()


@pytest.fixture(scope="module")
def owners():
    return wheel_licences.packages_by_file(WORK / "tools", WORK / "backend")


def test_permissive_code_and_a_shared_lgpl_library_are_accepted(owners):
    names = ["lib/libarchive.a", "lib/libexif.so", "include/libexif/exif-data.h"]
    packages = wheel_licences.check([WORK / "tools" / name for name in names], owners)
    assert {package.name for package in packages} == {"libarchive", "libexif"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("liblzo2.so", "lzo has the licence GPL-2.0-or-later, .* for a shared library"),
        ("libgomp.so.1", "has the licence GPL-3.0-only WITH .* for a shared library"),
        ("libbfd.a", "has the licence GPL-3.0-only, .* for statically linked code"),
        ("libiconv.a", "libiconv has the licence LGPL-2.1-only, .* for statically linked code"),
    ],
)
def test_gpl_code_and_static_lgpl_code_are_rejected(owners, name, message):
    with pytest.raises(wheel_licences.LicenceError, match=message):
        wheel_licences.check([WORK / "tools/lib" / name], owners)


def test_a_file_of_the_machine_itself_is_rejected(owners):
    with pytest.raises(wheel_licences.LicenceError, match=r"zlib\.h belongs to no package"):
        wheel_licences.check([pathlib.Path("/usr/include/zlib.h")], owners)


def test_a_package_without_the_text_of_its_licence_is_rejected(owners):
    file = WORK / "tools/lib/libarchive.a"
    with pytest.raises(wheel_licences.LicenceError, match="licence of libarchive is missing"):
        wheel_licences.check([file], {file: dataclasses.replace(owners[file], texts=())})
