"""What is inside each wheel: its symbols, its libraries and their licences."""

import re
import zipfile

import pytest
from installing import ROOT, run, wheel_for

# What the manylinux standard lets a wheel expect, less X11, OpenGL and GLib.
EVERYWHERE = {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "libstdc++", "libz"}
# The newest version of each family of symbols that manylinux_2_28 allows.
NEWEST = {
    "GLIBC": (2, 28),
    "GLIBCXX": (3, 4, 24),
    "CXXABI": (1, 3, 11),
    "GCC": (7, 0, 0),
    "ZLIB": (1, 2, 9),
}


@pytest.fixture(scope="module", params=["3.10", "3.11", "3.12", "3.14t"])
def unpacked(request, tmp_path_factory):
    wheel, folder = wheel_for(request.param), tmp_path_factory.mktemp("unpacked")
    assert wheel.stat().st_size < 15e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def module_of(unpacked):
    (module,) = unpacked.glob("dlcache/_core.*.so")
    return module


def taken_from_the_system(binary, unpacked):
    needed = dict(re.findall(r"(\S+?)\.so\S* => (\S+)", run("ldd", binary)))
    return {name for name, path in needed.items() if not path.startswith(str(unpacked))}


def test_a_wheel_has_all_the_libraries_that_it_needs(unpacked):
    for binary in (module_of(unpacked), unpacked / "dlcache/bin/dlcache"):
        assert {"libc"} <= taken_from_the_system(binary, unpacked) <= EVERYWHERE


def test_no_binary_needs_a_symbol_that_is_newer_than_rhel_8(unpacked):
    binaries = [module_of(unpacked), unpacked / "dlcache/bin/dlcache"]
    symbols = run("nm", "--dynamic", "--undefined-only", *binaries, *unpacked.glob("*.libs/*"))
    needed = {
        (family, tuple(map(int, version.split("."))))
        for family, version in re.findall(rf"@({'|'.join(NEWEST)})_([\d.]+)", symbols)
    }
    assert ("GLIBC", (2, 2, 5)) in needed
    assert [(family, version) for family, version in needed if version > NEWEST[family]] == []


def test_the_module_shares_no_cpp_code_with_the_rest_of_the_process(unpacked):
    module = module_of(unpacked)
    assert run("nm", "--dynamic", "--defined-only", module).split()[2:] == ["PyInit__core"]
    assert "libstdc++" not in taken_from_the_system(module, unpacked)


def test_the_module_has_the_cuda_code(unpacked):
    module = module_of(unpacked)
    assert ".nv_fatbin" in run("readelf", "--section-headers", "--wide", module)
    assert b"no NVIDIA driver" in module.read_bytes()


def test_every_library_has_its_licence_and_the_lgpl_ones_are_separate_files(unpacked):
    (folder,) = unpacked.glob("*.dist-info/licenses")
    licences = dict(line.split(": ") for line in (folder / "SUMMARY").read_text().splitlines())
    assert {name: licence for name, licence in licences.items() if "GPL" in licence} == {
        "gcc": "GPL-3.0-only WITH GCC-exception-3.1",
        "libexif": "LGPL-2.1-only",
        "libiconv": "LGPL-2.1-only",
    }
    assert {"cuda", "fmt", "libarchive", "libhwy", "nanobind", "opencv", "xxhash"} < set(licences)
    for name in licences:
        assert sum(text.stat().st_size for text in (folder / name).iterdir()) > 500
    bundled = {path.name.split("-")[0].lower() for path in unpacked.glob("dlcache.libs/*")}
    assert {"libexif", "libiconv"} < bundled
    assert not bundled & {"libjbig", "liblzo2", "libgomp", "libgfortran", "libquadmath"}


def test_the_manual_names_every_package_in_a_wheel(unpacked):
    (folder,) = unpacked.glob("*.dist-info/licenses")
    manual = (ROOT / "docs/installing.md").read_text().lower()
    names = [path.name for path in folder.iterdir() if path.is_dir()]
    assert [name for name in names if f"`{name}`" not in manual] == []
