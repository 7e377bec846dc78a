"""Finds out whose code a wheel contains, and checks that its licences allow that.

Nothing is listed by hand. The build's own record of the headers and archives that it read, and
the shared libraries that the wheel bundles, are traced back to the packages that installed them.
"""

import dataclasses
import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "HPND",
    "IJG",
    "MIT",
    "OLDAP-2.8",
    "Zlib",
    "bzip2-1.0.6",
    "zlib-acknowledgement",
}
# A user must be able to replace an LGPL library, so it may only be a separate file.
LGPL = {"LGPL-2.1-only", "LGPL-2.1-or-later"}
# These allow a compiler's runtime to be part of a program, whatever that program's licence is.
GCC = "GPL-3.0-only WITH GCC-exception-3.1"
CUDA = "LicenseRef-NVIDIA-End-User-License-Agreement"
ALLOWED = {
    "a shared library": PERMISSIVE | LGPL,
    "statically linked code": PERMISSIVE | {GCC, CUDA},
    "a header": PERMISSIVE | LGPL | {GCC, CUDA},
}
# What cmake/wheel/CMakeLists.txt installs into opt/.
COMPILED = {"opencv": "Apache-2.0", "xxhash": "BSD-2-Clause"}
# The interface of the C library and the kernel, which every Linux program is compiled against.
SYSTEM = {"sysroot_linux-64", "kernel-headers_linux-64"}


class LicenceError(Exception):
    """A wheel would contain code that it may not."""


@dataclasses.dataclass(frozen=True, order=True)
class Package:
    name: str
    licence: str
    # The files that have the text of its licence.
    texts: tuple[Path, ...]


def files_in(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(path for path in folder.rglob("*") if path.is_file()))


def packages_by_file(tools: Path, backend: Path) -> dict[Path, Package]:
    """Returns the package of each file in the conda environment `tools`, and of nanobind's."""
    records = [json.loads(path.read_text()) for path in tools.glob("conda-meta/*.json")]
    texts = {
        record["name"]: files_in(Path(record["link"]["source"], "info/licenses"))
        for record in records
    }
    # GCC and CUDA are each split into many packages, and only some of those have the text.
    families = {
        GCC: Package("gcc", GCC, files_in(tools / "share/licenses/gcc")),
        CUDA: Package("cuda", CUDA, texts["cuda-cudart-static"]),
    }
    owners: dict[Path, Package] = {}
    for record in records:
        name, licence = record["name"], record["license"]
        package = families.get(licence) or Package(name, licence, texts[name])
        owners |= {tools / file: package for file in record["files"]}
    for name, licence in COMPILED.items():
        prefix = tools / "opt" / name
        package = Package(name, licence, files_in(prefix / "licenses"))
        owners |= dict.fromkeys(files_in(prefix), package)
    (notices,) = backend.glob("nanobind-*.dist-info/licenses")
    # nanobind includes a hash table, whose licence is only at the top of its headers.
    hash_table = backend / "nanobind/ext/robin_map/include/tsl/robin_map.h"
    nanobind = Package("nanobind", "BSD-3-Clause AND MIT", (*files_in(notices), hash_table))
    return owners | dict.fromkeys(files_in(backend / "nanobind"), nanobind)


def compiled_in(build: Path) -> set[Path]:
    """Returns every source, header, object and archive that the compiler or the linker read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    names = set(re.findall(r"^ +(.+)", listing, re.MULTILINE))
    files = {(build / name).resolve() for name in names if not is_shared(Path(name))}
    if not any(file.name == "libstdc++.a" for file in files):
        raise LicenceError(f"{build} has no record of the archives that the linker read")
    return files


def is_shared(file: Path) -> bool:
    return ".so" in file.suffixes


def is_within(licence: str, allowed: set[str]) -> bool:
    """`licence` is an SPDX expression. One with parentheses is never accepted."""
    return any(set(choice.split(" AND ")) <= allowed for choice in licence.split(" OR "))


def check(files: Iterable[Path], owners: dict[Path, Package]) -> set[Package]:
    """Returns the packages that the files come from. Raises LicenceError if one is not allowed."""
    packages, problems = set(), {}
    for file in sorted(files):
        # A symbolic link can belong to another package than its target, as libgomp's does.
        package = owners.get(file.resolve())
        use = "statically linked code" if file.suffix in (".a", ".o") else "a header"
        use = "a shared library" if is_shared(file) else use
        if package is None:
            problems[str(file.parent)] = f"{file} belongs to no package of the wheels' environment"
        elif package.name in SYSTEM and not is_shared(file):
            continue
        elif not is_within(package.licence, ALLOWED[use]):
            problems[package.name] = (
                f"{file.name} of {package.name} has the licence {package.licence}, "
                f"which is not allowed for {use}"
            )
        elif not package.texts:
            problems[package.name] = (
                f"the text of the licence of {package.name} is missing. "
                "If conda's package cache was cleaned, delete build/wheel and build again"
            )
        else:
            packages.add(package)
    if problems:
        raise LicenceError("\n".join(problems.values()))
    return packages
