"""Puts the system's libraries into each wheel of a folder, with their copyright notices.

complete_wheels.py PLAIN OUT, on Debian or Ubuntu, in an environment of requirements/wheel.txt.
"""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel

NOTICES = Path("/usr/share/doc")
# What auditwheel does not list: those linked into the binaries, and two that Debian keeps in /lib.
UNLISTED = ["libcli11-dev", "libopencv-core-dev", "nlohmann-json3-dev", "libbz2-1.0", "liblzma5"]


def add_notices(wheel: Path) -> None:
    with InWheel(wheel, wheel) as folder:
        (info,) = folder.glob("*.dist-info")
        bundled = json.loads((info / "sboms/auditwheel.cdx.json").read_text())["components"]
        packages = {part["name"] for part in bundled if part["purl"].startswith("pkg:deb/")}
        (info / "licenses").mkdir(exist_ok=True)
        for package in packages.union(UNLISTED):
            shutil.copy(NOTICES / package / "copyright", info / "licenses" / package)
        nanobind = importlib.metadata.distribution("nanobind").read_text("licenses/LICENSE")
        assert nanobind is not None
        (info / "licenses/nanobind").write_text(nanobind)


def main() -> None:
    plain, out = map(Path, sys.argv[1:])
    tools = Path(sys.executable).parent
    subprocess.run(
        [tools / "auditwheel", "repair", "--wheel-dir", out, *plain.glob("*.whl")],
        env=os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"},
        check=True,
    )
    for wheel in out.glob("*.whl"):
        add_notices(wheel.resolve())


if __name__ == "__main__":
    main()
