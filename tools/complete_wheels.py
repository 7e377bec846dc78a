"""Copies the shared libraries into each wheel of a folder, and adds the texts of the licences.

`make wheel` runs `complete_wheels.py build/wheel OUT` in the environment build/wheel/tools. It
fails if a wheel needs a newer system than PLATFORM, or has code whose licence is not allowed.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import wheel_licences
from auditwheel.wheeltools import InWheel

PLATFORM = "manylinux_2_28_x86_64"
ROOT = Path(__file__).resolve().parents[1]
OUR_FOLDERS = [ROOT / name for name in ("cmake", "include", "lib", "python", "tools")]


def bundled_libraries(unpacked: Path, tools: Path) -> set[Path]:
    """Returns the originals of the libraries, to whose names auditwheel has added a hash."""
    copies = unpacked.glob("dlcache.libs/*")
    return {tools / "lib" / re.sub(r"-[0-9a-f]{8}\.so", ".so", copy.name) for copy in copies}


def add_licences(unpacked: Path, packages: set[wheel_licences.Package]) -> None:
    (info,) = unpacked.glob("*.dist-info")
    for package in packages:
        folder = info / "licenses" / package.name
        folder.mkdir(parents=True)
        for text in package.texts:
            shutil.copy(text, folder)
    lines = [f"{package.name}: {package.licence}\n" for package in sorted(packages)]
    (info / "licenses/SUMMARY").write_text("".join(lines))


def complete(work: Path, out: Path) -> None:
    tools = work / "tools"
    owners = wheel_licences.packages_by_file(tools, work / "backend")
    exempt = [*OUR_FOLDERS, work / "build", work / "pythons"]
    compiled = {
        file
        for file in wheel_licences.compiled_in(work / "build")
        if not any(map(file.is_relative_to, exempt))
    }
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as repaired:
        repair = ["auditwheel", "repair", "--plat", PLATFORM, "--only-plat", "--ldpaths"]
        subprocess.run(
            [*repair, tools / "lib", "--wheel-dir", repaired, *work.glob("plain/*.whl")], check=True
        )
        for wheel in Path(repaired).glob("*.whl"):
            with InWheel(wheel, wheel) as unpacked:
                files = compiled | bundled_libraries(unpacked, tools)
                add_licences(unpacked, wheel_licences.check(files, owners))
            shutil.move(wheel, out)


if __name__ == "__main__":
    try:
        complete(*(Path(argument).resolve() for argument in sys.argv[1:]))
    except wheel_licences.LicenceError as error:
        sys.exit(f"The wheels cannot be completed:\n{error}")
